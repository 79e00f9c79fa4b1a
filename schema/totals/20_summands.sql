-- The rows that are summed into _totals, from every view named summand_*. A row counts in each grouping
-- whose keys are all among its view's columns. Where a key is NULL, its _link column says why.

CREATE TEMP VIEW IF NOT EXISTS sized_allocations AS
SELECT *, (bytes + 1048575) / 1048576 AS size_mib FROM _allocations;

-- A sampled address stands for a whole batch, so it names no allocation here.
CREATE TEMP VIEW IF NOT EXISTS summand_faults AS SELECT
  g.process_id, a.id AS allocation_id, a.site_id, a.name_id, g.allocation_link, f.first_id AS shape_id,
  g.launch_id, g.launch_link, g.stream_id, g.stream_link, g.device_id, g.site_id AS host_site_id,
  iif(g.processor = 'cpu', 'unknown', 'none') AS host_link, g.range_id, g.first_ns,
  iif(g.processor = 'cpu' OR p.gpu_timed, g.service_ns, 0) AS paging_ns,
  iif(g.processor = 'cpu', g.faults, 0) AS cpu_faults,
  iif(g.line_link = 'approximate', g.faults, 0) AS approximate_faults,
  iif(g.processor = 'gpu', g.faults, 0) AS gpu_faults,
  iif(g.processor = 'gpu', g.entries, 0) AS gpu_entries,
  a.size_mib, g.processor = 'cpu' AS on_cpu, g.batches AS group_batches, g.service_ns
FROM _fault_groups g
CROSS JOIN process_facts p ON p.process_id = g.process_id
LEFT JOIN sized_allocations a ON a.id = g.allocation_id AND g.allocation_link IS NOT 'sampled'
LEFT JOIN _launches l ON l.id = g.launch_id
LEFT JOIN first_shapes f ON f.id = l.shape_id;

CREATE TEMP VIEW IF NOT EXISTS owned_migrations AS SELECT
  g.*, a.site_id AS allocation_site_id, a.name_id, a.size_mib, f.first_id AS shape_id,
  coalesce(g.to_device_id, g.from_device_id) AS device_id,
  CASE WHEN g.cause = 'prefetch_call' THEN 'prefetch_call'
       WHEN g.cause IN ('eviction', 'access_counters') THEN 'driver'
       WHEN g.cause IN ('fault', 'speculation') THEN coalesce(g.trigger, 'driver')
       ELSE iif(g.direction = 'device_to_host', 'cpu_fault', 'gpu_fault') END AS mover
FROM _migration_groups g
LEFT JOIN sized_allocations a ON a.id = g.allocation_id
LEFT JOIN _launches l ON l.id = g.launch_id
LEFT JOIN first_shapes f ON f.id = l.shape_id;

-- A copy that a fault caused is already inside that fault's service time, where that was recorded.
CREATE TEMP VIEW IF NOT EXISTS summand_migrations AS SELECT
  m.process_id, allocation_id, allocation_site_id AS site_id, name_id,
  CASE WHEN allocation_id NOT NULL THEN 'exact' WHEN p.allocations_missed THEN 'not_recorded' ELSE 'none' END
    AS allocation_link, shape_id, launch_id, launch_link, stream_id,
  launch_link AS stream_link, device_id, site_id AS host_site_id,
  iif(mover IN ('cpu_fault', 'prefetch_call'), 'unknown', 'none') AS host_link, range_id, first_ns,
  iif(CASE mover WHEN 'prefetch_call' THEN 1 WHEN 'cpu_fault' THEN NOT p.cpu_timed
                 WHEN 'gpu_fault' THEN NOT p.gpu_timed END, copy_ns, 0) AS paging_ns,
  bytes AS migrated_bytes,
  iif(direction = 'host_to_device', bytes, 0) AS to_device_bytes,
  iif(direction = 'device_to_host', bytes, 0) AS to_host_bytes,
  iif(cause = 'prefetch_call', bytes, 0) AS prefetched_bytes,
  iif(cause = 'eviction', bytes, 0) AS evicted_bytes,
  iif(cause IN ('fault', 'speculation'), bytes, 0) AS fault_moved_bytes,
  refetched_bytes, size_mib, migrations, copy_ns
FROM owned_migrations m CROSS JOIN process_facts p ON p.process_id = m.process_id;

-- Where GPU faults were sampled, the time of the copies that they caused moves from the sampled row to
-- each copy's allocation. The two rows cancel in every other grouping.
CREATE TEMP VIEW IF NOT EXISTS summand_sampled_copies AS SELECT
  m.process_id, iif(sign > 0, allocation_id, NULL) AS allocation_id,
  iif(sign > 0, allocation_site_id, NULL) AS site_id, iif(sign > 0, 'exact', 'sampled') AS allocation_link,
  shape_id, launch_link, device_id, sign * copy_ns AS paging_ns
FROM (SELECT 1 AS sign UNION ALL SELECT -1 LIMIT (SELECT 2 * count(*) FROM process_facts WHERE gpu_sampled))
CROSS JOIN owned_migrations m CROSS JOIN process_facts p ON p.process_id = m.process_id
WHERE p.gpu_sampled AND p.gpu_timed AND mover = 'gpu_fault' AND allocation_id IS NOT NULL;

CREATE TEMP VIEW IF NOT EXISTS summand_allocations AS SELECT
  process_id, id AS allocation_id, site_id, name_id, 'exact' AS allocation_link, 1 AS allocations,
  bytes AS allocated_bytes, iif(parent_id IS NULL, 0, bytes) AS pooled_bytes, size_mib,
  cpu_pages + gpu_pages - both_pages AS pages
FROM sized_allocations WHERE kind = 'managed';

CREATE TEMP VIEW IF NOT EXISTS summand_unlisted_allocations AS SELECT
  id AS process_id, NULL AS allocation_id, NULL AS site_id, NULL AS name_id, 'not_recorded' AS allocation_link,
  unlisted_allocations AS allocations, unlisted_bytes AS allocated_bytes
FROM _processes WHERE unlisted_allocations > 0;

CREATE TEMP VIEW IF NOT EXISTS summand_shapes AS SELECT
  h.process_id, f.first_id AS shape_id, h.stream_id, h.device_id, h.launches, h.duration_ns,
  h.launches - coalesce(h.timed_launches, 0) AS untimed_launches
FROM _launch_shapes h JOIN first_shapes f ON f.id = h.id;

CREATE TEMP VIEW IF NOT EXISTS summand_service AS SELECT
  h.process_id, f.first_id AS shape_id, v.launch_id, h.stream_id, h.device_id, v.fault_service_ns,
  v.batches AS launch_batches
FROM _launch_service v
CROSS JOIN _launches l ON l.id = v.launch_id
CROSS JOIN _launch_shapes h ON h.id = l.shape_id
CROSS JOIN first_shapes f ON f.id = h.id;

CREATE TEMP VIEW IF NOT EXISTS summand_batches AS SELECT d.process_id, 1 AS process_batches
FROM _batches b CROSS JOIN _devices d ON d.id = b.device_id;

-- These give a row to what had no paging at all.
CREATE TEMP VIEW IF NOT EXISTS summand_ranges AS SELECT process_id, id AS range_id FROM _ranges;
CREATE TEMP VIEW IF NOT EXISTS summand_devices AS SELECT process_id, id AS device_id FROM _devices;
CREATE TEMP VIEW IF NOT EXISTS summand_processes AS SELECT id AS process_id FROM _processes;
