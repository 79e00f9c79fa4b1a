-- What the driver did about the ranges of each buffer that it found thrashing. A page that holds several
-- allocations counts for each of them.
WITH ranges AS MATERIALIZED (
  SELECT process_id, allocation_id, address, max(bytes) AS bytes, sum(kind = 'thrashing') AS detections,
         sum(kind = 'throttling') AS throttles, sum(kind = 'remote_map') AS pins,
         sum(end_ns - start_ns) FILTER (WHERE kind = 'throttling') AS throttled_ns,
         min(start_ns) AS first_ns, max(coalesce(end_ns, start_ns)) AS last_ns
  FROM paging_events
  WHERE kind != 'remote_map' OR cause = 'thrashing'
  GROUP BY process_id, allocation_id, address),
owned AS (
  SELECT r.allocation_id AS buffer_id, r.* FROM ranges r WHERE r.allocation_id IS NOT NULL
  UNION ALL
  SELECT a.id, r.*
  FROM processes p
  CROSS JOIN allocations a ON a.process_id = p.id
  CROSS JOIN ranges r ON r.process_id = p.id AND r.address = a.address - a.address % p.page_bytes
  WHERE p.id IN (SELECT process_id FROM ranges WHERE allocation_id IS NULL) AND r.allocation_id IS NULL
    AND a.alloc_ns <= r.last_ns AND coalesce(a.free_ns >= r.first_ns, 1))
SELECT buffer_id, sum(detections) AS detections, sum(throttles) AS throttles, sum(throttled_ns) AS throttled_ns,
       sum(pins) AS pins, total(bytes) AS flagged_bytes, min(first_ns) AS first_ns, max(last_ns) AS last_ns,
       min(address) AS low_address, max(address + bytes) AS high_address
FROM owned GROUP BY buffer_id;
