-- In the order of EventGroup's members. A sampled address names no allocation.
SELECT g.id, iif(g.processor = 'cpu', 0, 1), g.process_id, iif(g.allocation_link = 'sampled', NULL, g.allocation_id),
       g.launch_id, h.name_id, g.stream_id, g.device_id, g.site_id, g.thread_id, g.first_touch, NULL, g.first_ns,
       g.last_ns, g.first_fault_id, g.last_fault_id, g.faults
FROM _fault_groups g
LEFT JOIN _launches l ON l.id = g.launch_id
LEFT JOIN _launch_shapes h ON h.id = l.shape_id
WHERE ?1 IS NULL OR (g.allocation_id = ?1 AND g.allocation_link IS NOT 'sampled')
ORDER BY g.id
