-- How much of a metric has no known owner in scope ?1, for each process and each candidate owner. The reader
-- puts the metric's amount in the braces. What has no list of candidates may be anyone's.
WITH nameless AS (
  SELECT id FROM launches WHERE kind = 'kernel' AND name IS NULL),
open AS MATERIALIZED (
  SELECT id, process_id, {} AS amount FROM transfers
  WHERE CASE ?1 WHEN 'allocation' THEN allocation_link IN ('ambiguous', 'sampled', 'not_recorded')
                WHEN 'kernel' THEN initiator != 'prefetch_call'
                  AND (launch_link IN ('sampled', 'not_recorded') OR (launch_link = 'ambiguous' AND kernel IS NULL)
                       OR (?2 AND launch_id IN nameless))
                ELSE initiator IN ('cpu_fault', 'prefetch_call') AND site_id IS NULL END
    AND amount > 0),
candidates AS (
  SELECT o.*, c.allocation_id, c.launch_id FROM open o CROSS JOIN transfer_candidates c ON c.transfer_id = o.id
  WHERE NOT c.excluded AND ?1 != 'host_line'),
owners AS MATERIALIZED (
  SELECT c.id, process_id, amount, 0 AS is_anyones, (SELECT name FROM allocations WHERE id = c.allocation_id) AS name,
         (SELECT site_id FROM allocations WHERE id = c.allocation_id) AS site_id
  FROM candidates c WHERE ?1 = 'allocation'
  UNION
  SELECT c.id, process_id, amount, ?2 AND coalesce(launch_id IN nameless, 0),
         (SELECT name FROM launches WHERE id = c.launch_id), NULL
  FROM candidates c WHERE ?1 = 'kernel')
SELECT process_id, is_anyones, name, coalesce(s.file, s.module) AS file, s.line, sum(amount) AS amount
FROM (SELECT DISTINCT o.id, process_id, amount, is_anyones, name, file, module, line
      FROM owners o LEFT JOIN sites ON sites.id = o.site_id) s
GROUP BY 1, 2, 3, 4, 5
UNION ALL
SELECT process_id, 1, NULL, NULL, NULL, sum(amount) FROM open WHERE id NOT IN (SELECT id FROM owners) GROUP BY 1;
