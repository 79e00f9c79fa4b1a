-- In the order of EventGroup's members.
SELECT g.id, CASE g.direction WHEN 'host_to_device' THEN 2 WHEN 'device_to_host' THEN 3 ELSE 4 END, g.process_id,
       g.allocation_id, g.launch_id, h.name_id, g.stream_id, coalesce(g.to_device_id, g.from_device_id), g.site_id,
       NULL, NULL,
       CASE g.cause WHEN 'fault' THEN 1 WHEN 'speculation' THEN 2 WHEN 'prefetch_call' THEN 3
                    WHEN 'eviction' THEN 4 WHEN 'access_counters' THEN 5 END,
       g.first_ns, g.last_ns, g.first_migration_id, g.last_migration_id, g.migrations
FROM _migration_groups g
LEFT JOIN _launches l ON l.id = g.launch_id
LEFT JOIN _launch_shapes h ON h.id = l.shape_id
WHERE ?1 IS NULL OR g.allocation_id = ?1
ORDER BY g.id
