SELECT l.*, h.*, n.name, n.symbol
FROM _launches l JOIN _launch_shapes h ON h.id = l.shape_id LEFT JOIN _names n ON n.id = h.name_id
WHERE l.id = ?1
