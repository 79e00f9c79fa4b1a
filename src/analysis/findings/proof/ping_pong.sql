SELECT direction, line, count(DISTINCT launch_id) AS turns, count(*) AS migrations, sum(bytes) AS bytes
FROM migrations WHERE allocation_id IN (?) GROUP BY 1, 2;
