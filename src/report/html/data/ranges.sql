SELECT id, name FROM _names WHERE id IN (SELECT name_id FROM _ranges) LIMIT 300
