SELECT h.id, h.process_id, coalesce('GPU ' || d.ordinal || ' ', '') || coalesce('stream ' || s.cuda_id, 'unknown stream'),
       coalesce(substr(n.name, 1, 4096), h.kind)
FROM _launch_shapes h
LEFT JOIN _names n ON n.id = h.name_id
LEFT JOIN _streams s ON s.id = h.stream_id
LEFT JOIN _devices d ON d.id = h.device_id
