-- The totals, with what identifies each key to a person. SQLite leaves out the joins that a report does not use.
SELECT t.*, p.pid, p.rank, p.end_reason, t.allocated_bytes AS bytes, a.address, a.parent_id,
       l.start_ns, l.end_ns - l.start_ns AS launch_ns, s.cuda_id AS stream, s.kind AS stream_kind,
       d.ordinal AS gpu, d.name AS model, n.name AS range, r.iteration, r.parent_id AS parent_range_id,
       r.start_ns AS range_start_ns, r.end_ns - r.start_ns AS range_ns,
       1.0 * t.fault_service_ns / coalesce(t.duration_ns, l.end_ns - l.start_ns) AS service_share
FROM totals t
LEFT JOIN _processes p ON p.id = t.process_id
LEFT JOIN _allocations a ON a.id = t.allocation_id
LEFT JOIN _launches l ON l.id = t.launch_id
LEFT JOIN _streams s ON s.id = t.stream_id
LEFT JOIN _devices d ON d.id = t.device_id
LEFT JOIN _ranges r ON r.id = t.range_id
LEFT JOIN _names n ON n.id = r.name_id
WHERE t.grouping = ?1 AND t.position <= ?2
ORDER BY t.position
