SELECT id, kind, allocation_id, file, line, cost_ns, share, runs, message, fix, query
FROM distinct_findings ORDER BY id LIMIT 30
