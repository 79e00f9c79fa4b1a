-- Everything but launches, faults and migrations that has a place on a track. An end of NULL is an instant.
SELECT r.process_id, printf('Thread %d NVTX ranges', r.thread_id), r.name, r.start_ns, coalesce(r.end_ns, p.end_ns),
       NULL AS address, r.iteration
FROM ranges r LEFT JOIN processes p ON p.id = r.process_id
UNION ALL
SELECT process_id, printf('Thread %d waits', thread_id), 'wait for the GPU', call_ns, return_ns, NULL, NULL
FROM _synchronizations
UNION ALL
SELECT process_id, 'Driver: ' || kind, kind, start_ns, end_ns, address, NULL FROM paging_events
UNION ALL
SELECT process_id, 'Failures', 'fatal fault: ' || reason, time_ns, NULL, address, NULL FROM fatal_faults
UNION ALL
SELECT process_id, 'Failures', 'signal ' || signal, time_ns, NULL, address, NULL FROM signals
UNION ALL
SELECT process_id, 'Failures', printf('%s: %s', api, error), time_ns, NULL, NULL, NULL FROM failed_calls
