SELECT host_place || iif(sum(approximate_faults) > 0, '~', '') AS host_place, host_function AS function,
       sum(paging_ns) AS paging_ns, sum(cpu_faults) AS cpu_faults, sum(migrated_bytes) AS migrated_bytes, attribution,
       sum(approximate_faults) AS approximate_faults
FROM totals
WHERE grouping = 'host_line' AND attribution <> 'none' AND (cpu_faults > 0 OR migrated_bytes > 0)
GROUP BY totals.host_place
ORDER BY paging_ns DESC, migrated_bytes DESC, min(position)
LIMIT 3
