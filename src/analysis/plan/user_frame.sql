-- The frame of stack ?1 that is its site. A script's frame has no offset, so there is none then.
SELECT f.module, f.module_offset
FROM _stacks k JOIN _sites s ON s.id = k.site_id JOIN _frames f ON f.stack_id = k.id
WHERE k.id = ?1 AND f.module = s.module AND f.module_offset IS NOT NULL
  AND (f.module_offset = s.module_offset OR (f.file = s.file AND f.line = s.line))
ORDER BY f.depth LIMIT 1
