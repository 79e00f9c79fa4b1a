-- The first kernel after launch ?1 that was given allocation ?2, and the lowest address in that allocation that
-- any kernel of the profile was given.
SELECT l.id AS launch_id,
       (SELECT min(address) FROM _arguments WHERE allocation_id = ?2) AS lowest_address
FROM _launches l
CROSS JOIN _arguments g ON g.argument_set_id = l.argument_set_id
WHERE l.id > ?1 AND g.allocation_id = ?2
ORDER BY l.id LIMIT 1;
