-- Blocks have ?2 bytes. Migrations say exactly what moved. Where there are none, as for a first touch, the faults
-- stand in: one for its 64 KiB region, and several for the block, since the driver fills in around them.
WITH moves AS (
  SELECT t.allocation_id, t.initiator, t.direction != 'device_to_host' AS to_gpu, 0 AS first_touch, t.launch_id,
         min(m.start_ns) AS first_ns, max(m.start_ns) AS last_ns, min(m.address) AS low_address,
         max(m.address + m.bytes) AS high_address
  FROM _migrations m JOIN transfers t ON t.id = m.transfer_id
  WHERE t.process_id = ?1 AND t.direction != 'host_to_host'
    AND NOT (t.direction = 'device_to_host' AND t.initiator = 'gpu_fault')
  GROUP BY m.transfer_id, m.address / ?2
  UNION ALL
  SELECT allocation_id, initiator, initiator = 'gpu_fault', first_touch IS 1, launch_id, first_ns, last_ns,
         address / unit * unit, (address / unit + 1) * unit
  FROM (SELECT t.allocation_id, t.initiator, t.first_touch, t.launch_id, min(f.time_ns) AS first_ns,
               max(f.time_ns) AS last_ns, min(f.address) AS address, iif(count(*) > 1, ?2, 65536) AS unit
        FROM _faults f JOIN transfers t ON t.id = f.transfer_id
        WHERE t.process_id = ?1 AND t.allocation_link IN ('exact', 'inferred')
          AND (t.first_touch IS 1 OR NOT EXISTS (SELECT 1 FROM transfers WHERE process_id = ?1 AND bytes > 0))
        GROUP BY f.transfer_id, f.address / ?2))
SELECT coalesce(a.parent_id, a.id) AS buffer_id, moves.*
FROM moves JOIN _allocations a ON a.id = moves.allocation_id
ORDER BY buffer_id, first_ns
