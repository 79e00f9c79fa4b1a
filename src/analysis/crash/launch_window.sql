-- Of the launches of launch ?1's kernel in its process: how many came before it, how many there are from it to
-- launch ?2, and how many threads made them.
SELECT sum(l.id < ?1), sum(l.id >= ?1), count(DISTINCT h.thread_id)
FROM _launches l
CROSS JOIN _launch_shapes h ON h.id = l.shape_id
WHERE l.id <= ?2 AND l.rejected IS NOT 1
  AND (h.process_id, h.name_id) = (SELECT process_id, name_id FROM _launch_shapes
                                   WHERE id = (SELECT shape_id FROM _launches WHERE id = ?1));
