-- What no one buffer, kernel or host line owns.
SELECT grouping, attribution, sum(paging_ns) AS paging_ns, sum(gpu_faults) AS gpu_faults,
       sum(cpu_faults) AS cpu_faults, sum(migrated_bytes) AS migrated_bytes
FROM totals WHERE grouping IN ('site', 'kernel', 'host_line') AND attribution <> 'linked'
  AND NOT (grouping = 'site' AND attribution = 'unknown')
GROUP BY grouping, attribution ORDER BY paging_ns DESC LIMIT 20
