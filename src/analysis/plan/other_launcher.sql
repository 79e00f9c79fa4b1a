-- Another process that launched work in the same run as process ?1.
SELECT p.id FROM _processes p JOIN _launch_shapes h ON h.process_id = p.id
WHERE p.id != ?1 AND p.run_id = (SELECT run_id FROM _processes WHERE id = ?1) LIMIT 1
