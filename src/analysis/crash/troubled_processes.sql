-- The processes with any sign of failure.
SELECT process_id FROM _fatal_faults
UNION SELECT process_id FROM _signals
UNION SELECT process_id FROM _failed_calls
UNION SELECT id FROM _processes WHERE signal IS NOT NULL
ORDER BY 1;
