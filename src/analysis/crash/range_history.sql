-- What became of allocation ?1 before time ?3, and whether its page ?2 can have been touched before time ?4.
SELECT
  (SELECT count(*) FROM _allocations o, _allocations a
   WHERE a.id = ?1 AND o.process_id = a.process_id AND o.free_ns <= a.alloc_ns
     AND ?2 >= o.address AND ?2 < o.address + o.bytes) AS earlier_owners,
  (SELECT count(*) = 3 FROM _coverage
   WHERE process_id = (SELECT process_id FROM _allocations WHERE id = ?1) AND state = 'complete'
     AND event_kind IN ('cpu_fault', 'gpu_fault', 'migration')) AS is_complete,
  f.cpu_faults, f.gpu_faults, m.bytes AS moved_bytes,
  f.near OR m.near OR EXISTS (
    SELECT 1 FROM _launches l CROSS JOIN _launch_shapes h ON h.id = l.shape_id
    WHERE ?2 >= l.address AND ?2 < l.address + l.bytes AND l.call_ns < ?4
      AND h.process_id = (SELECT process_id FROM _allocations WHERE id = ?1)) AS may_be_touched
FROM
  (SELECT total(faults) FILTER (WHERE processor = 'cpu') AS cpu_faults,
          total(faults) FILTER (WHERE processor = 'gpu') AS gpu_faults,
          -- A fault can fill the whole 2 MiB block around it.
          total(first_ns < ?4 AND ?2 >> 21 BETWEEN low_address >> 21 AND high_address >> 21) AS near
   FROM _fault_groups WHERE allocation_id = ?1 AND first_ns <= ?3) f,
  (SELECT total(bytes) AS bytes, total(?2 BETWEEN low_address AND high_address) AS near
   FROM _migration_groups WHERE allocation_id = ?1 AND first_ns <= ?3) m;
