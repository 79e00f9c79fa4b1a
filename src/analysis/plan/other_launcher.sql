-- Another process that launched work in the same run as process ?1.
SELECT p.id FROM totals t JOIN processes p ON p.id = t.process_id
WHERE t.grouping = 'process' AND t.launches > 0 AND p.id != ?1
  AND p.run_id = (SELECT run_id FROM processes WHERE id = ?1)
