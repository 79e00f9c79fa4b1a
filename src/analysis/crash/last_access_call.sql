-- Whether the last cuMemSetAccess on address ?2 of mapping ?1, up to time ?3, opened it to GPU ?4 (NULL for the host).
SELECT v.advice = 'allow_access' FROM advice v JOIN allocations a ON a.id = ?1 AND v.process_id = a.process_id
WHERE v.advice IN ('allow_access', 'deny_access') AND v.address <= ?2 AND ?2 < v.address + v.bytes
  AND v.time_ns BETWEEN a.alloc_ns AND ?3 AND v.device_id IS ?4
ORDER BY v.time_ns DESC LIMIT 1;
