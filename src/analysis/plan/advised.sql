-- The buffers of process ?1 for which a finding recommends cudaMemAdvise, the costliest last.
SELECT x.allocation_id, CASE WHEN f.kind = 'read_mostly' THEN 'read_mostly'
                             WHEN f.fix LIKE '%cudaMemAdviseSetPreferredLocation%' THEN 'keep_on_host' ELSE 'accessed_by' END
FROM _findings f JOIN _finding_allocations x ON x.finding_id = f.id JOIN _allocations a ON a.id = x.allocation_id
WHERE a.process_id = ?1 AND f.fix LIKE '%cudaMemAdviseSet%'
ORDER BY f.cost_ns
