-- What faults and prefetches did in process ?1 to each 2 MiB block, by buffer and then by time. Migrations say
-- exactly what moved. Where there are none, as for a first touch, the faults stand in: one for its 64 KiB
-- region, and several for the block, since the driver fills in around them.
WITH moves AS (
  SELECT g.allocation_id, g.direction != 'device_to_host' AS to_gpu, g.cause IN ('fault', 'speculation') AS by_fault,
         0 AS first_touch, g.launch_id, min(m.start_ns) AS first_ns, max(m.start_ns) AS last_ns,
         min(m.address) AS low, max(m.address + m.bytes) AS high
  FROM _migrations m JOIN _migration_groups g ON g.id = m.group_id
  WHERE g.process_id = ?1 AND g.direction != 'host_to_host'
    AND NOT (g.direction = 'device_to_host' AND g.trigger IS 'gpu_fault')
  GROUP BY m.group_id, m.address >> 21
  UNION ALL
  SELECT g.allocation_id, g.processor = 'gpu', 1, g.first_touch IS 1, g.launch_id, min(f.time_ns), max(f.time_ns),
         min(f.address) >> iif(count(*) > 1, 21, 16) << iif(count(*) > 1, 21, 16),
         ((min(f.address) >> iif(count(*) > 1, 21, 16)) + 1) << iif(count(*) > 1, 21, 16)
  FROM _faults f JOIN _fault_groups g ON g.id = f.group_id
  WHERE g.process_id = ?1 AND g.allocation_link IN ('exact', 'inferred')
    AND (g.first_touch IS 1 OR NOT EXISTS (SELECT 1 FROM _migration_groups WHERE process_id = ?1))
  GROUP BY f.group_id, f.address >> 21)
SELECT coalesce(a.parent_id, a.id) AS buffer_id, to_gpu, by_fault, first_touch, launch_id, first_ns, last_ns, low, high
FROM moves JOIN _allocations a ON a.id = moves.allocation_id
ORDER BY buffer_id, first_ns
