-- The bars of the timeline, with the kinds of page/10_data.js. A launch with no times is drawn from its call.
SELECT CASE h.kind WHEN 'kernel' THEN 5 WHEN 'graph' THEN 5 WHEN 'prefetch' THEN 7 ELSE 6 END, l.end_ns IS NULL,
       h.process_id, h.stream_id, NULL AS thread_id, h.name_id, l.id, coalesce(l.start_ns, l.call_ns),
       coalesce(l.end_ns, l.done_ns, l.call_ns), h.site_id
FROM _launches l CROSS JOIN _launch_shapes h ON h.id = l.shape_id
WHERE l.rejected IS NOT 1
UNION ALL
SELECT 8, 0, process_id, NULL, thread_id, NULL, NULL, call_ns, return_ns, NULL FROM _synchronizations
UNION ALL
SELECT 9, (r.parent_id IS NOT NULL) + (outer_range.parent_id IS NOT NULL), r.process_id, NULL, r.thread_id, r.name_id,
       NULL, r.start_ns, coalesce(r.end_ns, p.end_ns, r.start_ns), NULL
FROM _ranges r
LEFT JOIN _ranges outer_range ON outer_range.id = r.parent_id
LEFT JOIN _ranges outermost ON outermost.id = outer_range.parent_id
LEFT JOIN _processes p ON p.id = r.process_id
WHERE outermost.parent_id IS NULL
