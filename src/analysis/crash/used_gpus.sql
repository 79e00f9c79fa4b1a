-- The GPUs that process ?1 used, and whether each had a fatal fault.
SELECT id, id IN (SELECT device_id FROM fatal_faults) AS failed
FROM devices
WHERE process_id = ?1 AND (failed OR id IN (SELECT device_id FROM launches))
ORDER BY ordinal;
