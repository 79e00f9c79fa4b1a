-- The conclusions that name allocation ?1 or launch ?2.
SELECT 1 AS is_crash, NULL AS finding_id, message FROM crashes
WHERE allocation_id = ?1 OR id IN (SELECT crash_id FROM crash_suspects WHERE launch_id = ?2)
UNION ALL
SELECT 0, NULL, message FROM warnings WHERE allocation_id = ?1 OR launch_id = ?2
UNION ALL
SELECT 0, id, message FROM findings
WHERE launch_id = ?2 OR id IN (SELECT finding_id FROM finding_allocations WHERE allocation_id = ?1)
LIMIT 10;
