-- The costliest kernels over all processes, each with the line of its first launch.
SELECT h.name_id AS id, n.name AS short_name, n.name, s.file, s.line, sum(t.launches) AS launches,
       sum(t.paging_ns) AS paging_ns, sum(t.gpu_faults) AS gpu_faults, sum(t.cpu_faults) AS cpu_faults,
       sum(t.migrated_bytes) AS migrated_bytes
FROM _totals t JOIN _launch_shapes h ON h.id = t.shape_id JOIN _names n ON n.id = h.name_id
LEFT JOIN _sites s ON s.id = h.site_id
WHERE t.grouping = 'kernel'
GROUP BY h.name_id ORDER BY paging_ns DESC, min(t.position) LIMIT 300
