-- How long launch ?1 took, how much of that was paging, and how long its twins from the same place took.
SELECT l.end_ns - l.start_ns AS duration_ns, v.fault_service_ns, h.timed_launches - 1 AS others,
       (h.duration_ns - (l.end_ns - l.start_ns)) / (h.timed_launches - 1) AS other_duration_ns
FROM _launches l
JOIN _launch_shapes h ON h.id = l.shape_id
JOIN _launch_service v ON v.launch_id = l.id
WHERE l.id = ?1 AND l.end_ns > l.start_ns;
