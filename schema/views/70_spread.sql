-- How each allocation site's paging varies among the processes that allocated there: ranks, or repeated runs.
CREATE VIEW site_spread AS SELECT
  name,    -- The variable or label, where one is known.
  file,    -- The source file that allocated it; the program or library where there is no debug information.
  line,    -- The line in that file.
  function,  -- The function that allocated it.
  size_mib,  -- The size, rounded up, of allocations that have neither a name nor a line; otherwise NULL.
  metric,  -- migrated_bytes, cpu_faults, gpu_faults or fault_ns.
  processes,  -- The processes that allocated there and recorded the metric.
  minimum,    -- The least of their figures.
  median,     -- The middle one, or the mean of the middle two.
  maximum,    -- The greatest.
  p.id AS outlier_process_id,  -- The process farthest from the median; NULL if all are equal.
  p.rank AS outlier_rank       -- Its MPI or Slurm rank, if it has one.
FROM (
  WITH figures AS (
    SELECT m.process_id, m.name, m.file, m.line, m.function, m.size_mib, k.column1 AS metric,
           CASE k.column1 WHEN 'migrated_bytes' THEN m.migrated_bytes WHEN 'cpu_faults' THEN m.cpu_faults
                          WHEN 'gpu_faults' THEN m.gpu_faults ELSE m.fault_time END AS value
    FROM _measures m, (VALUES ('migrated_bytes'), ('cpu_faults'), ('gpu_faults'), ('fault_ns')) k
    WHERE m.subject = 'allocation' AND m.allocations > 0),
  ranked AS (
    SELECT *, row_number() OVER site AS position, count(*) OVER site AS processes
    FROM figures WHERE value NOT NULL
    WINDOW site AS (PARTITION BY name, file, line, function, size_mib, metric ORDER BY value, process_id
                    ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING))
  SELECT name, file, line, function, size_mib, metric, processes, min(value) AS minimum, max(value) AS maximum,
         CAST(avg(value) FILTER (WHERE position IN ((processes + 1) / 2, processes / 2 + 1)) AS INTEGER) AS median,
         max(process_id) FILTER (WHERE position = 1) AS lowest_id,
         max(process_id) FILTER (WHERE position = processes) AS highest_id
  FROM ranked GROUP BY name, file, line, function, size_mib, metric)
LEFT JOIN _processes p ON minimum < maximum AND p.id = iif(maximum - median >= median - minimum, highest_id, lowest_id);
