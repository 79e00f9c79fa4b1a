-- Process ?1's nearest managed or pinned buffer, live at time ?2, that ends below address ?3 by no more than
-- ?4 times its size and no more than ?5 bytes.
SELECT id FROM allocations
WHERE process_id = ?1 AND kind IN ('managed', 'pinned') AND alloc_ns <= ?2 AND coalesce(free_ns > ?2, 1)
  AND ?3 - (address + bytes) BETWEEN 0 AND min(bytes * ?4, ?5)
ORDER BY address + bytes DESC, bytes LIMIT 1;
