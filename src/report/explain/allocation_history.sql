-- The first ?2 things that happened to allocation ?1. A step has a few groups, one for each
-- cause, so several times as many are read.
WITH moves AS (
  SELECT * FROM _migration_groups WHERE allocation_id = ?1 ORDER BY first_ns LIMIT ?2 * 8),
touches AS (
  SELECT * FROM _fault_groups WHERE allocation_id = ?1 AND first_touch AND allocation_link != 'sampled'
  ORDER BY first_ns LIMIT ?2 * 8)
SELECT min(first_ns) AS time_ns, iif(cause = 'speculation', 'fault', cause) AS what, launch_id, site_id,
       to_device_id AS device_id, sum(bytes) AS amount
FROM moves GROUP BY 2, 3, 4, 5
UNION ALL
SELECT min(first_ns), 'first_touch', launch_id, site_id, device_id, sum(faults) FROM touches GROUP BY 3, 4, 5
UNION ALL
SELECT time_ns, advice, NULL, site_id, device_id, bytes FROM _advice WHERE allocation_id = ?1
ORDER BY time_ns LIMIT ?2;
