-- Everything but launches, faults and migrations that has a place on a track. An end of NULL is an instant.
SELECT 'range' AS kind, r.process_id, r.thread_id, r.name, r.start_ns, coalesce(r.end_ns, p.end_ns) AS end_ns,
       NULL AS address, r.iteration
FROM ranges r LEFT JOIN processes p ON p.id = r.process_id
UNION ALL
SELECT 'wait', process_id, thread_id, NULL, call_ns, return_ns, NULL, NULL FROM synchronizations
UNION ALL
SELECT 'paging_event', process_id, NULL, kind, start_ns, end_ns, address, NULL FROM paging_events
UNION ALL
SELECT 'fatal_fault', process_id, NULL, reason, time_ns, NULL, address, NULL FROM fatal_faults
UNION ALL
SELECT 'signal', process_id, NULL, signal, time_ns, NULL, address, NULL FROM signals
UNION ALL
SELECT 'failed_call', process_id, NULL, printf('%s: %s', api, error), time_ns, NULL, NULL, NULL FROM failed_calls
