SELECT s.id, s.process_id,
       coalesce('GPU ' || d.ordinal || ' ', '') || iif(s.kind = 'legacy_default', 'default stream', 'stream ' || s.cuda_id)
FROM _totals t JOIN _streams s ON s.id = t.stream_id LEFT JOIN _devices d ON d.id = s.device_id
WHERE t.grouping = 'stream'
ORDER BY t.position LIMIT ?1
