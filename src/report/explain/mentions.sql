-- The conclusions that name allocation ?1 or launch ?2.
SELECT 'Crash' AS what, message FROM crashes
WHERE allocation_id = ?1 OR id IN (SELECT crash_id FROM _crash_suspects WHERE launch_id = ?2)
UNION ALL
SELECT 'Warning', message FROM warnings WHERE allocation_id = ?1 OR launch_id = ?2
UNION ALL
SELECT 'Finding ' || id, message FROM findings
WHERE launch_id = ?2 OR EXISTS (SELECT 1 FROM finding_allocations WHERE finding_id = id AND allocation_id = ?1)
LIMIT 10;
