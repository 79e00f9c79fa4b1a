-- Read by position.
SELECT g.first_ns, g.process_id, g.processor = 'gpu', g.allocation_link = 'sampled', g.launch_link = 'sampled',
       g.allocation_id, g.candidate_set_id,
       g.launch_id, l.shape_id, g.site_id, g.stack_id, g.line_link = 'approximate', g.device_id, g.first_touch,
       g.unsynchronized_launch_id, g.faults, g.writes, g.service_ns, g.last_ns,
       g.low_address, g.high_address
FROM _fault_groups g LEFT JOIN _launches l ON l.id = g.launch_id
WHERE g.allocation_link IN ('exact', 'inferred', 'ambiguous', 'sampled');
