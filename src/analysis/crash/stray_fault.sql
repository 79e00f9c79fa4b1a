-- The last ordinary GPU fault of process ?1, up to time ?2, at an address that no live allocation owns.
-- It does not count if a wait for the whole device has succeeded since, or if it is host memory that this GPU
-- may use.
WITH stray AS (
  SELECT f.time_ns, f.address, f.id, g.device_id
  FROM _fault_groups g JOIN _faults f ON f.id = g.last_fault_id
  WHERE g.process_id = ?1 AND g.processor = 'gpu' AND g.allocation_link = 'none' AND f.time_ns <= ?2
  ORDER BY f.time_ns DESC LIMIT 1)
SELECT s.time_ns, s.address, s.device_id, (SELECT access FROM faults WHERE id = s.id) AS access
FROM stray s LEFT JOIN _devices d ON d.id = s.device_id
WHERE access != 'prefetch'
  AND NOT EXISTS (SELECT 1 FROM _synchronizations
                  WHERE process_id = ?1 AND return_ns BETWEEN s.time_ns AND ?2 AND stream_id IS NULL)
  AND NOT EXISTS (SELECT 1 FROM _host_mappings
                  WHERE process_id = ?1 AND s.address >= start_address AND s.address < end_address
                    AND kind NOT IN ('cuda', 'inaccessible') AND d.system_memory IN ('hmm', 'ats'));
