-- What process ?1 wanted on device ?2 at time ?3: its device memory, and the managed buffers that went there.
SELECT total(bytes) FROM allocations
WHERE process_id = ?1 AND parent_id IS NULL AND alloc_ns <= ?3 AND coalesce(free_ns > ?3, 1)
  AND (kind IN ('device', 'array') AND coalesce(device_id = ?2, 1)
       OR id IN (SELECT coalesce(a.parent_id, a.id) FROM transfers t
                 JOIN allocations a ON a.id = t.allocation_id WHERE ?2 IN (t.to_device_id, t.from_device_id)));
