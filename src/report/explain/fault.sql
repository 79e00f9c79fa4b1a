SELECT f.*, g.candidate_set_id, b.faults AS batch_faults, b.end_ns - b.start_ns AS batch_ns
FROM faults f
JOIN _fault_groups g ON g.id = (SELECT group_id FROM _faults WHERE id = ?1)
LEFT JOIN _batches b ON b.id = f.batch_id
WHERE f.id = ?1;
