-- The allocations that had part of a page in common with allocation ?1 while both were live, pools aside.
-- Its pages are from ?2 up to ?3, and its life from ?4 to ?5.
SELECT id FROM allocations
WHERE address < ?3 AND address + bytes > ?2 AND alloc_ns < ?5 AND coalesce(free_ns > ?4, 1) AND id != ?1
  AND (process_id, parent_id, kind) IS (SELECT process_id, parent_id, kind FROM allocations WHERE id = ?1)
LIMIT 8;
