-- When process ?1 last launched or allocated with success.
SELECT max(
  coalesce((SELECT l.call_ns FROM _launches l CROSS JOIN _launch_shapes h ON h.id = l.shape_id
            WHERE h.process_id = ?1 AND l.rejected IS NOT 1 ORDER BY l.id DESC LIMIT 1), 0),
  coalesce((SELECT max(alloc_ns) FROM _allocations WHERE process_id = ?1), 0));
