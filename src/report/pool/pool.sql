-- The zeros are NULL where the recording cannot prove that there were no such events.
SELECT a.id, coalesce(a.name, 'allocation ' || a.id), a.file, a.line, a.address, a.bytes, p.page_bytes,
       iif(t.complete OR t.gpu_faults = 0, 0, NULL), iif(t.complete OR t.cpu_faults = 0, 0, NULL),
       iif(t.complete OR t.migrated_bytes = 0, 0, NULL), p.omitted_rows
FROM _totals t JOIN allocations a ON a.id = t.allocation_id JOIN _processes p ON p.id = t.process_id
WHERE t.grouping = 'allocation' AND (?1 IS NULL OR t.allocation_id = ?1)
ORDER BY t.position LIMIT 1
