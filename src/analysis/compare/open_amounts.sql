-- How much of metric ?2 has no known owner among subject ?1, for each repeat and each candidate owner. The first
-- column is 1 for what has no list of candidates, and so may be anyone's.
WITH nameless AS (
  SELECT id FROM _launches WHERE shape_id IN (SELECT id FROM _launch_shapes WHERE kind = 'kernel' AND name_id IS NULL)),
groups AS (
  SELECT process_id, candidate_set_id, allocation_link, launch_id, launch_link, processor = 'cpu' AND site_id IS NULL AS lacks_line,
         CASE ?2 WHEN 'cpu_faults' THEN faults * (processor = 'cpu') WHEN 'gpu_faults' THEN faults * (processor = 'gpu')
                 WHEN 'gpu_entries' THEN entries * (processor = 'gpu') WHEN 'batches' THEN batches WHEN 'pages' THEN pages
                 WHEN 'faulted_bytes' THEN pages * (SELECT page_bytes FROM _processes WHERE id = process_id)
                 WHEN 'fault_time' THEN service_ns END AS amount
  FROM _fault_groups
  UNION ALL
  SELECT process_id, candidate_set_id, 'exact', launch_id, launch_link, trigger != 'gpu_fault' AND site_id IS NULL,
         CASE ?2 WHEN 'migrated_bytes' THEN bytes WHEN 'to_device_bytes' THEN bytes * (direction = 'host_to_device')
                 WHEN 'to_host_bytes' THEN bytes * (direction = 'device_to_host')
                 WHEN 'fault_moved_bytes' THEN bytes * (cause IN ('fault', 'speculation'))
                 WHEN 'migrations' THEN migrations WHEN 'copy_time' THEN copy_ns END
  FROM _migration_groups
  WHERE ?1 != 'kernel' OR cause != 'prefetch_call'),
open AS MATERIALIZED (
  SELECT number, iif(?1 = 'host_line', NULL, candidate_set_id) AS set_id, sum(amount) AS amount
  FROM groups JOIN repeats USING (process_id)
  WHERE amount > 0 AND CASE ?1 WHEN 'allocation' THEN allocation_link IN ('ambiguous', 'sampled', 'not_recorded')
                               WHEN 'kernel' THEN launch_link IN ('ambiguous', 'sampled', 'not_recorded') OR launch_id IN nameless
                               ELSE lacks_line END
  GROUP BY 1, 2),
owners AS (
  SELECT DISTINCT o.number, o.set_id, o.amount,
         c.candidate_set_id IS NULL OR (?1 = 'kernel' AND h.name_id IS NULL AND h.kind IS 'kernel') AS is_anyones,
         n.name, coalesce(s.file, s.module) AS file, s.line
  FROM open o
  LEFT JOIN _candidates c ON c.candidate_set_id = o.set_id AND NOT c.excluded
  LEFT JOIN _allocations a ON a.id = c.allocation_id AND ?1 = 'allocation'
  LEFT JOIN _launches l ON l.id = c.launch_id AND ?1 = 'kernel'
  LEFT JOIN _launch_shapes h ON h.id = l.shape_id
  LEFT JOIN _names n ON n.id = coalesce(a.name_id, h.name_id)
  LEFT JOIN _sites s ON s.id = a.site_id)
SELECT is_anyones, name, file, line, sum(amount) FROM owners GROUP BY number, is_anyones, name, file, line;
