-- The last cuMemSetAccess on address ?2 of mapping ?1, up to time ?3, for GPU ?4 (0 for the host).
SELECT v.advice FROM _advice v JOIN _allocations a ON a.id = ?1 AND v.process_id = a.process_id
WHERE v.advice IN ('allow_access', 'deny_access') AND v.address <= ?2 AND ?2 < v.address + v.bytes
  AND v.time_ns BETWEEN a.alloc_ns AND ?3 AND coalesce(v.device_id, 0) = ?4
ORDER BY v.time_ns DESC LIMIT 1;
