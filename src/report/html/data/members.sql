-- As in the summary, the allocations of one name from one line are one buffer. It has the id of the first.
SELECT a.*, t.position, t.paging_ns, t.gpu_faults, t.cpu_faults, t.migrated_bytes,
       min(a.id) OVER buffer AS buffer_id, max(a.bytes) OVER buffer AS largest
FROM totals t CROSS JOIN allocations a ON a.id = t.allocation_id WHERE t.grouping = 'allocation'
WINDOW buffer AS (PARTITION BY t.name, coalesce(t.place, a.id), a.parent_id IS NULL)
