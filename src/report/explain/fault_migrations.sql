-- What fault ?1 moved, among the migrations with ids from ?2 to ?3.
SELECT g.cause, g.to_device_id, sum(m.bytes) AS bytes
FROM _migrations m CROSS JOIN _migration_groups g ON g.id = m.group_id
WHERE m.id BETWEEN ?2 AND ?3 AND m.fault_id = ?1
GROUP BY 1, 2;
