SELECT id, file, line FROM _sites WHERE id IN (SELECT site_id FROM _launch_shapes) LIMIT 300
