SELECT id, file, line FROM sites WHERE id IN (SELECT site_id FROM launches) LIMIT 300
