-- The costliest, and those that a finding or a crash on the page names.
SELECT a.id, a.name, a.file, a.line, a.address, printf('0x%x', a.address) AS hex, a.bytes, a.alloc_ns, a.free_ns,
       a.process_id, t.paging_ns, t.gpu_faults, t.cpu_faults, t.migrated_bytes, t.complete
FROM totals t CROSS JOIN allocations a ON a.id = t.allocation_id
WHERE t.grouping = 'allocation'
  AND (t.position <= 200 OR t.allocation_id IN (SELECT allocation_id FROM findings WHERE id <= 30 UNION
                                                SELECT allocation_id FROM crashes WHERE id <= 10))
ORDER BY t.position LIMIT 240
