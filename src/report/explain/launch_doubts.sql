-- GPU faults that could be launch ?1's, or another's.
SELECT sum(faults) AS faults FROM _fault_groups
WHERE launch_link = 'ambiguous' AND processor = 'gpu'
  AND candidate_set_id IN (SELECT candidate_set_id FROM _candidates WHERE launch_id = ?1 AND NOT excluded)
HAVING count(*) > 0;
