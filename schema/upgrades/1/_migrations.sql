SELECT m.*, 2 * m.group_id + 1 AS transfer_id,
       CASE g.cause WHEN 'prefetch_call' THEN 1 WHEN 'fault' THEN 2 WHEN 'speculation' THEN 3 WHEN 'eviction' THEN 4
                    WHEN 'access_counters' THEN 5 ELSE 0 END AS cause
FROM old._migrations m CROSS JOIN old._migration_groups g ON g.id = m.group_id
