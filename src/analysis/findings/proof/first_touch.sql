SELECT launch_id, count(*) AS faults, sum(service_ns) AS service_ns
FROM faults WHERE allocation_id IN (?)
AND processor = 'gpu' AND first_touch GROUP BY 1;
