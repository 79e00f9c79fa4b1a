SELECT kernel, sum(launches) AS launches, sum(duration_ns) AS time_ns,
       iif(kind = 'kernel', 1.0 * sum(fault_service_ns) / sum(duration_ns), '') AS stalled_share,
       sum(paging_ns) AS paging_ns, sum(gpu_faults) AS gpu_faults, sum(migrated_bytes) AS migrated_bytes, attribution
FROM totals
WHERE grouping = 'kernel' AND (gpu_faults > 0 OR migrated_bytes > 0)
GROUP BY attribution, kernel
ORDER BY paging_ns DESC, migrated_bytes DESC, min(position)
LIMIT 3
