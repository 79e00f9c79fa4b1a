SELECT direction, cause, count(*) AS migrations, sum(bytes) AS bytes
FROM migrations WHERE allocation_id IN (?) GROUP BY 1, 2;
