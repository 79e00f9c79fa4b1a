-- Each repeat's paging inside the spans. What is linked to a range counts if that range began inside one, so a
-- kernel's faults count where it was launched. What is linked to none, such as an eviction or another thread's
-- fault, counts by its own time. A group that lies partly inside is read event by event.
-- ?1 is 1 for the fault columns and 0 for the migration columns.
WITH groups AS MATERIALIZED (
  SELECT *, CASE WHEN (SELECT reach_ns FROM spans s WHERE s.process_id = g.process_id AND s.start_ns <= first_ns
                       ORDER BY s.start_ns DESC LIMIT 1) >= last_ns THEN 'inside'
                 WHEN (SELECT reach_ns FROM spans s WHERE s.process_id = g.process_id AND s.start_ns <= last_ns
                       ORDER BY s.start_ns DESC LIMIT 1) >= first_ns THEN 'partly' END AS place
  FROM (SELECT g.id, g.process_id, g.processor AS kind, NULL AS cause, g.faults AS events, g.entries AS amount,
               coalesce(r.start_ns, g.first_ns) AS first_ns, coalesce(r.start_ns, g.last_ns) AS last_ns,
               g.first_fault_id AS first_id, g.last_fault_id AS last_id
        FROM _fault_groups g LEFT JOIN _ranges r ON r.id = g.range_id WHERE ?1
        UNION ALL
        SELECT g.id, g.process_id, g.direction, g.cause, g.migrations, g.bytes, coalesce(r.start_ns, g.first_ns),
               coalesce(r.start_ns, g.last_ns), g.first_migration_id, g.last_migration_id
        FROM _migration_groups g LEFT JOIN _ranges r ON r.id = g.range_id WHERE NOT ?1) g),
partly AS MATERIALIZED (SELECT * FROM groups WHERE place = 'partly'),
events AS (
  SELECT group_id, time_ns, count AS amount FROM _faults
  WHERE ?1 AND id BETWEEN (SELECT min(first_id) FROM partly) AND (SELECT max(last_id) FROM partly)
  UNION ALL
  SELECT group_id, start_ns, bytes FROM _migrations
  WHERE NOT ?1 AND id BETWEEN (SELECT min(first_id) FROM partly) AND (SELECT max(last_id) FROM partly)),
inside AS (
  SELECT process_id, kind, cause, events, amount FROM groups WHERE place = 'inside'
  UNION ALL
  SELECT g.process_id, kind, cause, 1, e.amount FROM events e CROSS JOIN partly g ON g.id = e.group_id
  WHERE (SELECT reach_ns FROM spans s WHERE s.process_id = g.process_id AND s.start_ns <= e.time_ns
         ORDER BY s.start_ns DESC LIMIT 1) >= e.time_ns),
by_process AS (SELECT process_id, kind, cause, sum(events) AS events, sum(amount) AS amount FROM inside GROUP BY 1, 2, 3)
SELECT number,
       sum(amount) AS migrated_bytes,
       sum(amount) FILTER (WHERE kind = 'host_to_device') AS to_device_bytes,
       sum(amount) FILTER (WHERE kind = 'device_to_host') AS to_host_bytes,
       sum(amount) FILTER (WHERE cause IN ('fault', 'speculation')) AS fault_moved_bytes,
       sum(events) AS migrations,
       sum(events) FILTER (WHERE kind = 'cpu') AS cpu_faults,
       sum(events) FILTER (WHERE kind = 'gpu') AS gpu_faults,
       sum(amount) FILTER (WHERE kind = 'gpu') AS gpu_entries,
       EXISTS (SELECT 1 FROM partly JOIN _processes p ON p.id = partly.process_id WHERE p.omitted_rows > 0) AS rows_omitted
FROM repeats LEFT JOIN by_process USING (process_id) GROUP BY number;
