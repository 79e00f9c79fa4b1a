-- When process ?1 last launched or allocated with success.
SELECT max(
  coalesce((SELECT call_ns FROM launches WHERE process_id = ?1 AND rejected IS NOT 1 ORDER BY id DESC LIMIT 1), 0),
  coalesce((SELECT max(alloc_ns) FROM allocations WHERE process_id = ?1), 0));
