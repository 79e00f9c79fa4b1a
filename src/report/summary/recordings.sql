-- Processes whose recordings are in the same state, worst first.
WITH worded AS NOT MATERIALIZED (
  SELECT *, CASE event_kind WHEN 'cpu_fault' THEN 'CPU faults' WHEN 'gpu_fault' THEN 'GPU faults'
                            WHEN 'launch' THEN 'launches'
                            ELSE replace(event_kind, '_', ' ') || iif(event_kind LIKE '%ing', '', 's') END AS words
  FROM coverage)
SELECT completeness, source, count(*) AS processes, sum(lost_events) AS lost_events, max(source_note) AS note,
       (SELECT group_concat(words, ', ') FROM worded c
        WHERE c.process_id = r.process_id AND c.state = r.completeness) AS kinds,
       (SELECT group_concat(words, ', ') FROM worded c
        WHERE c.process_id = r.process_id AND c.state = 'not_recorded') AS unrecorded_kinds
FROM recordings r
GROUP BY completeness, source, kinds, unrecorded_kinds
ORDER BY completeness = 'lossy' DESC, completeness = 'complete'
LIMIT 4
