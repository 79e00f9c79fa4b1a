SELECT allocation_id, printf('%#x', min(address)) AS address, direction,
count(*) AS migrations, sum(bytes) AS bytes
FROM migrations WHERE allocation_id IN (?) GROUP BY 1, 3;
