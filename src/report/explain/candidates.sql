-- What a link was chosen from, those that remain first.
SELECT allocation_id, launch_id, excluded, evidence, count(*) OVER () AS pairs
FROM _candidates WHERE candidate_set_id = ?1
ORDER BY excluded, launch_id, allocation_id LIMIT 12;
