SELECT processor, access, first_touch, count(*) AS faults, count(DISTINCT launch_id) AS turns
FROM faults WHERE allocation_id IN (?) GROUP BY 1, 2, 3;
