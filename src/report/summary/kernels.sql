-- A kernel has a time only if every process timed it.
SELECT kernel, sum(launches) AS launches, iif(min(duration_ns IS NOT NULL), sum(duration_ns), NULL) AS time_ns,
       CASE WHEN kind <> 'kernel' THEN ''
            WHEN min(duration_ns IS NOT NULL) THEN 1.0 * sum(fault_service_ns) / sum(duration_ns) END AS stalled_share,
       sum(paging_ns) AS paging_ns, sum(gpu_faults) AS gpu_faults, sum(cpu_faults) AS cpu_faults,
       sum(migrated_bytes) AS migrated_bytes, attribution
FROM totals
WHERE grouping = 'kernel' AND (gpu_faults > 0 OR migrated_bytes > 0)
GROUP BY attribution, kernel
ORDER BY paging_ns DESC, migrated_bytes DESC, min(position)
LIMIT 3
