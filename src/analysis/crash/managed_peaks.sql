-- The most managed memory that process ?1 held in each quarter of the time from its first such allocation to ?2.
-- A quarter in which nothing was allocated or freed has no row.
WITH held AS (SELECT time_ns, bytes FROM live_memory WHERE process_id = ?1 AND kind = 'managed' AND time_ns <= ?2)
SELECT max(bytes) AS bytes
FROM held, (SELECT min(time_ns) AS start_ns FROM held)
GROUP BY (time_ns - start_ns) * 4 / (?2 - start_ns + 1)
ORDER BY min(time_ns);
