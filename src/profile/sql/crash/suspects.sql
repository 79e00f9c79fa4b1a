-- The launches of process ?1 that could have been running at time ?2, on device ?3 if that is known.
-- CUDA checks a copy's range, so a copy is a suspect only if that range meets the bytes from ?4 to ?5.
SELECT l.id AS launch_id, min(l.id) OVER (PARTITION BY l.shape_id, l.argument_set_id) AS first_alike_id
FROM _launches l
CROSS JOIN _launch_shapes h ON h.id = l.shape_id
LEFT JOIN _streams t ON t.id = h.stream_id
LEFT JOIN _contexts c ON c.id = t.context_id
WHERE (l.done_ns IS NULL OR l.done_ns > ?2) AND l.call_ns <= ?2 AND l.rejected IS NOT 1
  AND h.process_id = ?1 AND coalesce(h.device_id = ?3, 1) AND coalesce(c.destroy_ns > ?2, 1)
  AND (h.kind IN ('kernel', 'graph')
       OR h.kind != 'prefetch' AND (l.address < ?5 AND l.address + l.bytes > ?4
                                    OR l.source_address < ?5 AND l.source_address + l.bytes > ?4))
ORDER BY l.id;
