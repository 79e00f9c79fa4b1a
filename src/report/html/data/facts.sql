SELECT (SELECT command FROM runs) AS command,
       (SELECT min(complete) FROM _totals WHERE grouping = 'process')
         AND NOT EXISTS (SELECT 1 FROM doubts WHERE process_id IS NULL AND effect IN ('lost', 'unproven')) AS complete,
       (SELECT count(*) FROM coverage WHERE event_kind = 'migration' AND state <> 'not_recorded') > 0 AS has_migrations,
       (SELECT count(*) FROM _totals WHERE grouping = 'site' AND attribution = 'sampled') > 0 AS sampled,
       (SELECT count(*) FROM distinct_findings) AS findings,
       (SELECT sum(allocations) FROM _totals WHERE grouping = 'process') AS allocations
