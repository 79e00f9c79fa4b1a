SELECT coalesce(nullif(r.command, ''), p.command) AS command, iif(p.page_bytes > 0, p.page_bytes, 4096) AS page_bytes,
       (SELECT count(*) = 1 FROM _processes WHERE run_id = p.run_id) AS alone, p.*
FROM _processes p LEFT JOIN _runs r ON r.id = p.run_id WHERE p.id = ?1
