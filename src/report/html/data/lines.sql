SELECT host_site_id AS id, host_function AS short_name, host_place AS place, host_file AS file, host_line AS line,
       sum(approximate_faults) > 0 AS approximate, sum(paging_ns) AS paging_ns, sum(gpu_faults) AS gpu_faults,
       sum(cpu_faults) AS cpu_faults, sum(migrated_bytes) AS migrated_bytes
FROM totals WHERE grouping = 'host_line' AND attribution = 'linked'
GROUP BY host_site_id ORDER BY paging_ns DESC, min(position) LIMIT 200
