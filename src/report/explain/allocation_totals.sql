SELECT t.*, a.cpu_pages, a.gpu_pages, a.both_pages
FROM totals t JOIN _allocations a ON a.id = t.allocation_id
WHERE t.grouping = 'allocation' AND t.allocation_id = ?1 AND t.attribution = 'linked'
LIMIT 1;
