-- The reader adds a condition. A sampled address stands for a whole batch, so it names no allocation.
SELECT iif(h.allocation_link = 'sampled', NULL, t.allocation_id) AS allocation_id,
       coalesce(k.name_id, h.kernel_id) AS kernel_id, t.*, h.*, l.argument_set_id
FROM _transfers t
CROSS JOIN _transfer_shapes h ON h.id = t.shape_id
LEFT JOIN _launches l ON l.id = t.launch_id
LEFT JOIN _launch_shapes k ON k.id = l.shape_id
