-- The process to plan for: the one whose faults cost most.
SELECT process_id FROM transfers WHERE initiator IN ('gpu_fault', 'cpu_fault')
GROUP BY process_id ORDER BY total(cost_ns) DESC, sum(faults) DESC LIMIT 1
