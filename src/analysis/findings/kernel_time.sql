-- The time that each run's kernels took.
SELECT p.run_id, sum(h.duration_ns) AS duration_ns
FROM _launch_shapes h JOIN _processes p ON p.id = h.process_id
WHERE h.kind = 'kernel'
GROUP BY p.run_id;
