SELECT direction, cause, line, count(DISTINCT launch_id) AS calls,
count(*) AS migrations, sum(bytes) AS bytes
FROM migrations WHERE allocation_id IN (?) GROUP BY 1, 2, 3;
