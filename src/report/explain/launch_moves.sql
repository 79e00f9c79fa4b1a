-- What launch ?1 moved itself, by allocation.
SELECT allocation_id, to_device_id, cause = 'eviction' AS is_eviction, sum(bytes) AS bytes,
       sum(bytes) FILTER (WHERE cause = 'speculation') AS speculated_bytes
FROM _migration_groups WHERE launch_id = ?1 AND trigger IS NOT 'cpu_fault'
GROUP BY 1, 2, 3 ORDER BY 4 DESC LIMIT 12;
