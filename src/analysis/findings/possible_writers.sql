-- Of what process ?1 launched after time ?2 and up to ?3, one launch for each kernel and set of pointers. NULL stands
-- for work that does write to the bytes from ?4 to ?5, or of which too little is known.
SELECT NULL FROM _processes WHERE id = ?1 AND omitted_rows > 0
UNION ALL
SELECT iif(h.kind = 'kernel' AND h.arguments_known, min(l.id), NULL)
FROM _launches l JOIN _launch_shapes h ON h.id = l.shape_id
WHERE h.process_id = ?1 AND l.call_ns > ?2 AND l.call_ns <= ?3 AND NOT l.rejected AND h.kind != 'prefetch'
  AND (h.kind = 'kernel' OR l.bytes IS NULL OR (l.address < ?5 AND l.address + l.bytes > ?4))
GROUP BY h.name_id, h.kind, h.arguments_known, l.argument_set_id;
