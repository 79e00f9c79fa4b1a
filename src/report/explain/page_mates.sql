-- The allocations that had part of a page in common with allocation ?1 while both were live, pools aside.
SELECT o.id
FROM _allocations a
JOIN _processes p ON p.id = a.process_id
JOIN _allocations o ON o.process_id = a.process_id
WHERE a.id = ?1 AND o.id != a.id AND o.parent_id IS a.parent_id AND o.kind = a.kind
  AND o.address / p.page_bytes <= (a.address + a.bytes - 1) / p.page_bytes
  AND a.address / p.page_bytes <= (o.address + o.bytes - 1) / p.page_bytes
  AND coalesce(o.alloc_ns < a.free_ns, 1) AND coalesce(a.alloc_ns < o.free_ns, 1)
LIMIT 8;
