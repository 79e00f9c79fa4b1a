SELECT id, shape_id, argument_set_id, coalesce(start_ns, call_ns) AS start_ns FROM _launches ORDER BY id
