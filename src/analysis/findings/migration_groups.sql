-- The moves that the program's own accesses and calls caused. Read by position. The third column marks the first
-- leg of a move between GPUs that passes through the host.
SELECT g.first_ns, g.allocation_id,
       g.direction = 'device_to_host' AND
         (g.trigger = 'gpu_fault' OR (g.cause = 'prefetch_call' AND (SELECT destination FROM _launch_shapes WHERE id = l.shape_id) IS 'gpu')),
       g.cause = 'prefetch_call', g.direction = 'device_to_host',
       g.cause = 'speculation', g.launch_id, l.shape_id, g.site_id, g.to_device_id, g.from_device_id,
       g.bytes, g.refetched_bytes, g.copy_ns, g.last_ns, g.low_address, g.high_address
FROM _migration_groups g LEFT JOIN _launches l ON l.id = g.launch_id
WHERE g.allocation_id IS NOT NULL AND g.direction != 'host_to_host' AND g.trigger IS NOT NULL;
