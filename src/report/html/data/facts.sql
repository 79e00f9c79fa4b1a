SELECT (SELECT command FROM runs) AS command, min(complete) AS complete,
       EXISTS (SELECT 1 FROM coverage WHERE event_kind = 'migration' AND state <> 'not_recorded') AS has_migrations,
       EXISTS (SELECT 1 FROM totals WHERE grouping = 'site' AND attribution = 'sampled') AS sampled,
       (SELECT count(*) FROM distinct_findings) AS findings, sum(allocations) AS allocations,
       sum(paging_ns) AS paging_ns, sum(gpu_faults) AS gpu_faults, sum(cpu_faults) AS cpu_faults,
       sum(migrated_bytes) AS migrated_bytes
FROM totals WHERE grouping = 'process'
