-- Where is a prefetch missing, late or undone?
-- missing: a kernel faulted on buffers that nothing is seen to prefetch. late_or_partial: it faulted although
-- they are prefetched at some time. undone: the host faulted back pages that a prefetch had taken.
WITH uses AS MATERIALIZED (SELECT * FROM totals WHERE grouping = 'kernel_site' AND attribution = 'linked'),
prefetched AS (
  SELECT process_id, site_id FROM uses WHERE kind = 'prefetch' AND to_device_bytes > 0
  UNION  -- a prefetch that comes too late moves nothing
  SELECT a.process_id, a.site_id
  FROM (SELECT 1 FROM totals WHERE grouping = 'kernel' AND kind = 'prefetch' LIMIT 1)
  CROSS JOIN launches l CROSS JOIN allocations a ON a.process_id = l.process_id AND a.address = l.address
  WHERE l.destination = 'gpu' AND l.call_ns BETWEEN a.alloc_ns AND coalesce(a.free_ns, l.call_ns))
SELECT process_id,
       CASE WHEN kind = 'prefetch' THEN 'undone'
            WHEN (process_id, site_id) IN prefetched THEN 'late_or_partial' ELSE 'missing' END AS prefetch,
       name, place, kernel, gpu_faults, cpu_faults, to_device_bytes, to_host_bytes
FROM uses
WHERE iif(kind = 'prefetch', cpu_faults > 0, kind = 'kernel' AND (gpu_faults > 0 OR to_device_bytes > 0))
ORDER BY position;
