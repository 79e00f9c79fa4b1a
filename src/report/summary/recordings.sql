-- Processes whose recordings are in the same state, worst first.
SELECT completeness, source, count(*) AS processes, sum(lost_events) AS lost_events, max(source_note) AS note,
       (SELECT group_concat(replace(event_kind, '_', ' '), ', ') FROM coverage c
        WHERE c.process_id = r.process_id AND c.state = r.completeness) AS kinds,
       (SELECT group_concat(replace(event_kind, '_', ' '), ', ') FROM coverage c
        WHERE c.process_id = r.process_id AND c.state = 'not_recorded') AS unrecorded_kinds
FROM recordings r
GROUP BY completeness, source, kinds, unrecorded_kinds
ORDER BY completeness = 'lossy' DESC, completeness = 'complete'
LIMIT 4
