-- The totals, with what identifies each key to a person. SQLite leaves out the columns that a report does not
-- use. It would copy the whole of a view to join it, so those of large tables are asked row by row.
SELECT *, 1.0 * fault_service_ns / coalesce(duration_ns, launch_ns) AS service_share FROM (
  SELECT t.*, p.pid, p.rank, p.end_reason, t.allocated_bytes AS bytes, d.ordinal AS gpu, d.name AS model,
         (SELECT address FROM allocations WHERE id = t.allocation_id) AS address,
         (SELECT parent_id FROM allocations WHERE id = t.allocation_id) AS parent_id,
         (SELECT start_ns FROM launches WHERE id = t.launch_id) AS start_ns,
         (SELECT end_ns - start_ns FROM launches WHERE id = t.launch_id) AS launch_ns,
         (SELECT cuda_id FROM streams WHERE id = t.stream_id) AS stream,
         (SELECT kind FROM streams WHERE id = t.stream_id) AS stream_kind,
         (SELECT name FROM ranges WHERE id = t.range_id) AS range,
         (SELECT iteration FROM ranges WHERE id = t.range_id) AS iteration,
         (SELECT parent_id FROM ranges WHERE id = t.range_id) AS parent_range_id,
         (SELECT start_ns FROM ranges WHERE id = t.range_id) AS range_start_ns,
         (SELECT end_ns - start_ns FROM ranges WHERE id = t.range_id) AS range_ns
  FROM totals t LEFT JOIN processes p ON p.id = t.process_id LEFT JOIN devices d ON d.id = t.device_id
  WHERE t.grouping = ?1 AND t.position <= ?2)
