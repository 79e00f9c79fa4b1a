-- Of process ?1's allocations that meet the bytes from ?2 to ?3, the innermost that was live at time ?4, or
-- else the last to have ended.
SELECT id FROM allocations
WHERE process_id = ?1 AND address < ?3 AND address + bytes > ?2 AND alloc_ns <= ?4
ORDER BY CASE WHEN free_ns <= ?4 THEN free_ns ELSE ?4 + 1 END DESC, parent_id IS NULL, bytes, id DESC
LIMIT 1;
