SELECT id, kind, allocation_id, file, line, cost_ns, share, message, fix, query FROM findings ORDER BY id LIMIT 30
