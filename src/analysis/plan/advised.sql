-- The fixes of each buffer of process ?1 that a finding is about, the costliest last.
SELECT b.allocation_id, x.action
FROM fixes x JOIN finding_allocations b USING (finding_id) JOIN allocations a ON a.id = b.allocation_id
WHERE a.process_id = ?1
ORDER BY x.finding_id DESC
