-- The first kernel after launch ?1 that was given allocation ?2, and the lowest address in that allocation that
-- any kernel of the profile was given.
SELECT launch_id, (SELECT min(address) FROM launch_arguments WHERE allocation_id = ?2) AS lowest_address
FROM launch_arguments WHERE launch_id > ?1 AND allocation_id = ?2
ORDER BY launch_id LIMIT 1;
