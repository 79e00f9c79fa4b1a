SELECT e.kind, e.processor, count(*) AS events, sum(e.end_ns - e.start_ns) AS waited_ns
FROM paging_events e JOIN allocations a USING (process_id) WHERE a.id IN (?)
AND coalesce(e.allocation_id = a.id, e.address <= a.address AND a.address < e.address + e.bytes) GROUP BY 1, 2;
