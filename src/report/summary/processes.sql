-- Processes that ended badly come first, so that they are never cut from the list.
SELECT 'pid ' || p.pid || coalesce(', rank ' || p.rank, '') AS process,
       CASE WHEN p.signal THEN 'signal ' || p.signal
            ELSE replace(p.end_reason, '_', ' ') || coalesce(' (' || p.exit_code || ')', '') END AS ended,
       r.completeness AS recording, t.allocations, t.paging_ns, t.gpu_faults, t.cpu_faults, t.migrated_bytes,
       'linked' AS attribution
FROM totals t JOIN processes p ON p.id = t.process_id JOIN recordings r USING (process_id)
WHERE t.grouping = 'process'
ORDER BY p.end_reason = 'exited' AND coalesce(p.exit_code, 0) = 0, t.position
LIMIT 8
