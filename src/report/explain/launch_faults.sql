-- Launch ?1's own faults by allocation, and those that the host took later on pages that it had taken.
SELECT processor, iif(allocation_link = 'sampled', NULL, allocation_id) AS allocation_id,
       max(allocation_link = 'sampled') AS is_sampled, site_id, sum(faults) AS faults,
       sum(faults) FILTER (WHERE first_touch) AS first_touches,
       sum(faults) FILTER (WHERE launch_link = 'inferred') AS inferred
FROM _fault_groups WHERE launch_id = ?1
GROUP BY 1, 2, 4 ORDER BY 1 DESC, 5 DESC LIMIT 20;
