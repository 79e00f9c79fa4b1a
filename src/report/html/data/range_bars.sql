-- The ranges of the three outermost levels. One that never ended lasts as long as its process.
SELECT r.process_id, r.thread_id, r.first_id, r.start_ns, coalesce(r.end_ns, p.end_ns, r.start_ns) AS end_ns,
       (r.parent_id NOT NULL) + (grandparent_id NOT NULL) AS depth
FROM (SELECT *, min(id) OVER (PARTITION BY name) AS first_id,
             (SELECT parent_id FROM ranges WHERE id = inner_range.parent_id) AS grandparent_id
      FROM ranges inner_range) r
LEFT JOIN processes p ON p.id = r.process_id
WHERE (SELECT parent_id FROM ranges WHERE id = grandparent_id) IS NULL
ORDER BY r.id
