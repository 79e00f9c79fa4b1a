-- The process to plan for: the one whose faults cost most.
SELECT process_id FROM _fault_groups GROUP BY process_id ORDER BY total(service_ns) DESC, sum(faults) DESC LIMIT 1
