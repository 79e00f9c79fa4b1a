-- The GPUs that process ?1 used, and whether each had a fatal fault.
SELECT id, ordinal, name, id IN (SELECT device_id FROM _fatal_faults) AS failed
FROM _devices
WHERE process_id = ?1 AND (failed OR id IN (SELECT device_id FROM _launch_shapes))
ORDER BY ordinal;
