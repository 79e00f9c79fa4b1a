-- The frame of stack ?1 that is site ?2. A script's frame has no offset, so there is none then.
SELECT f.*
FROM sites s JOIN frames f ON f.stack_id = ?1
WHERE s.id = ?2 AND f.module = s.module AND f.module_offset IS NOT NULL
  AND (f.module_offset = s.module_offset OR (f.file = s.file AND f.line = s.line))
ORDER BY f.depth LIMIT 1
