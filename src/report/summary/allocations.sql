-- Repeats of one name from one line are one row. Where allocations are too many to fold here, sites are read.
SELECT iif(attribution = 'linked', coalesce(name, iif(count(*) = 1, '#' || allocation_id, NULL), 'unnamed'), NULL)
         || iif(sum(allocations) > 1, printf(' (x%,d)', sum(allocations)), '') AS allocation,
       place, sum(allocated_bytes) / sum(allocations) AS bytes, sum(paging_ns) AS paging_ns,
       sum(gpu_faults) AS gpu_faults, sum(cpu_faults) AS cpu_faults, sum(migrated_bytes) AS migrated_bytes,
       attribution
FROM totals
WHERE grouping = iif(EXISTS (SELECT 1 FROM totals WHERE grouping = 'allocation' AND position > 5000),
                     'site', 'allocation')
  AND (paging_ns > 0 OR gpu_faults > 0 OR cpu_faults > 0 OR migrated_bytes > 0)
GROUP BY attribution, name, coalesce(place, allocation_id)
ORDER BY paging_ns DESC, migrated_bytes DESC, min(position)
LIMIT 4
