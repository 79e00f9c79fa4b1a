-- What process ?1 held at time ?2, by kind.
SELECT kind, count(*) AS allocations, sum(bytes) AS bytes
FROM allocations
WHERE process_id = ?1 AND parent_id IS NULL AND alloc_ns <= ?2 AND coalesce(free_ns > ?2, 1)
GROUP BY kind ORDER BY 3 DESC;
