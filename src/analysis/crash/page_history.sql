-- What became of allocation ?2 of process ?1 before time ?4, and whether its page ?3 can have been touched before
-- time ?5. A fault can fill the whole block around it, which has ?6 bytes.
SELECT
  (SELECT count(*) FROM allocations
   WHERE process_id = ?1 AND ?3 >= address AND ?3 < address + bytes
     AND free_ns <= (SELECT alloc_ns FROM allocations WHERE id = ?2)) AS earlier_owners,
  (SELECT count(*) = 3 FROM coverage
   WHERE process_id = ?1 AND state = 'complete' AND event_kind IN ('cpu_fault', 'gpu_fault', 'migration')) AS is_complete,
  sum(faults) FILTER (WHERE initiator = 'cpu_fault') AS cpu_faults,
  sum(faults) FILTER (WHERE initiator = 'gpu_fault') AS gpu_faults,
  sum(bytes) AS moved_bytes,
  max(faults > 0 AND first_ns < ?5 AND ?3 / ?6 BETWEEN low_address / ?6 AND (high_address - 1) / ?6)
    OR max(bytes > 0 AND ?3 >= low_address AND ?3 < high_address)
    OR EXISTS (SELECT 1 FROM launches l
               WHERE l.process_id = ?1 AND ?3 >= l.address AND ?3 < l.address + l.bytes AND l.call_ns < ?5) AS may_be_touched
FROM transfers WHERE allocation_id = ?2 AND first_ns <= ?4;
