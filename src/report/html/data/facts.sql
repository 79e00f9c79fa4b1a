SELECT (SELECT command FROM runs) AS command,
       (SELECT min(complete) FROM totals WHERE grouping = 'process') AS complete,
       EXISTS (SELECT 1 FROM coverage WHERE event_kind = 'migration' AND state <> 'not_recorded') AS has_migrations,
       EXISTS (SELECT 1 FROM totals WHERE grouping = 'site' AND attribution = 'sampled') AS sampled,
       (SELECT count(*) FROM distinct_findings) AS findings,
       (SELECT sum(allocations) FROM totals WHERE grouping = 'process') AS allocations
