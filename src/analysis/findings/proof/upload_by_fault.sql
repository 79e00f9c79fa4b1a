SELECT launch_id, cause, count(*) AS migrations, sum(bytes) AS bytes
FROM migrations WHERE allocation_id IN (?)
AND direction != 'device_to_host' GROUP BY 1, 2;
