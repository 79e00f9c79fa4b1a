-- The ranges whose name fits ?1, after the first ?2 of that name. reach_ns is the latest end so far, which
-- lets one lookup answer whether a time is inside any of them.
INSERT OR IGNORE INTO spans
SELECT process_id, start_ns,
       max(coalesce(end_ns, 9223372036854775807)) OVER (PARTITION BY process_id ORDER BY start_ns)
FROM _ranges WHERE iteration > ?2 AND name_id IN (SELECT id FROM _names WHERE name = ?1 OR name GLOB ?1);
