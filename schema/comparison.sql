-- Fills _measures. Summing the totals left a small table, summed_parts, from which each subject is summed.
DELETE FROM _measures;

-- Allocations with neither a name nor a line are told apart by their size, rounded up.
CREATE TEMP VIEW named_parts AS
SELECT p.*, iif(p.name_id IS NULL AND s.line IS NULL, p.size_mib, NULL) AS telling_mib, h.kind, h.name_id AS kernel_id
FROM summed_parts p LEFT JOIN _sites s ON s.id = p.site_id LEFT JOIN _launch_shapes h ON h.id = p.shape_id;

CREATE TEMP TABLE measured_parts (
  process_id, subject, site_id, name_id, size_mib, kernel_id, host_site_id, migrated_bytes, to_device_bytes,
  to_host_bytes, fault_moved_bytes, migrations, cpu_faults, gpu_faults, gpu_entries, batches, pages, fault_time,
  copy_time, kernel_time, launches, allocations, allocated_bytes);

-- A part with no subject counts in all four. A prefetch shows at its host line, not as a kernel.
INSERT INTO measured_parts (process_id, site_id, name_id, size_mib, kernel_id, host_site_id, cpu_faults, gpu_faults,
                            gpu_entries, batches, fault_time, migrated_bytes, to_device_bytes, to_host_bytes,
                            fault_moved_bytes, migrations, copy_time)
SELECT process_id, site_id, name_id, telling_mib, iif(kind = 'prefetch', NULL, kernel_id), host_site_id,
       iif(on_cpu, cpu_faults, NULL), gpu_faults, gpu_entries, group_batches, service_ns, migrated_bytes,
       to_device_bytes, to_host_bytes, fault_moved_bytes, migrations, copy_ns
FROM named_parts WHERE cpu_faults NOT NULL OR migrations NOT NULL;

INSERT INTO measured_parts (process_id, subject, site_id, name_id, size_mib, allocations, allocated_bytes, pages)
SELECT process_id, 'allocation', site_id, name_id, telling_mib, allocations, allocated_bytes, pages
FROM named_parts WHERE allocations NOT NULL;

INSERT INTO measured_parts (process_id, subject, kernel_id, launches, kernel_time)
SELECT process_id, 'kernel', name_id, sum(launches), sum(duration_ns)
FROM _launch_shapes WHERE kind = 'kernel' GROUP BY 1, 3;

INSERT INTO measured_parts (process_id, subject, launches, kernel_time, allocations, allocated_bytes)
SELECT process_id, 'total', sum(launches), sum(kernel_time), sum(allocations), sum(allocated_bytes)
FROM measured_parts GROUP BY 1;

INSERT INTO measured_parts (process_id, subject, kernel_id, host_site_id, pages)
SELECT process_id, CASE WHEN name_id NOT NULL THEN 'kernel' WHEN site_id NOT NULL THEN 'host_line' ELSE 'total' END,
       name_id, site_id, pages
FROM _distinct_pages WHERE pages > 0;

-- One batch can serve several groups, so the total and each kernel take their batches from elsewhere. Past the
-- size cap batches have no rows, which leaves the total unknown.
INSERT INTO measured_parts (process_id, subject, batches)
SELECT process_id, 'total', process_batches FROM named_parts WHERE process_batches NOT NULL;

INSERT INTO measured_parts (process_id, subject, kernel_id, batches)
SELECT process_id, 'kernel', kernel_id, launch_batches FROM named_parts WHERE launch_batches NOT NULL;

-- Each column is 0 where that was recorded and NULL where not, so adding it keeps the two apart.
CREATE TEMP TABLE measured_zeros AS
SELECT p.id AS process_id, p.page_bytes, iif(p.source = 'driver', 0, NULL) AS unsampled,
       iif(p.omitted_rows > 0, NULL, 0) AS uncapped,
       max(iif(event_kind = 'cpu_fault', 0, NULL)) AS cpu, max(iif(event_kind = 'gpu_fault', 0, NULL)) AS gpu,
       max(iif(event_kind = 'migration', 0, NULL)) AS moves, max(iif(event_kind = 'launch', 0, NULL)) AS calls,
       max(iif(event_kind = 'launch_time', 0, NULL)) AS times, max(iif(event_kind = 'allocation', 0, NULL)) AS memory
FROM _processes p LEFT JOIN _coverage c ON c.process_id = p.id AND c.state != 'not_recorded'
GROUP BY p.id;

INSERT INTO _measures
WITH owned AS (
  SELECT m.*, s.column1 AS owner, iif(s.column1 = 'allocation', m.size_mib, NULL) AS owner_mib,
         CASE s.column1 WHEN 'allocation' THEN m.name_id WHEN 'kernel' THEN m.kernel_id END AS owner_name_id,
         CASE s.column1 WHEN 'allocation' THEN m.site_id WHEN 'host_line' THEN m.host_site_id END AS owner_site_id
  FROM measured_parts m JOIN (VALUES ('total'), ('allocation'), ('kernel'), ('host_line')) s
    ON coalesce(m.subject, s.column1) = s.column1
  WHERE s.column1 != 'host_line' OR m.host_site_id NOT NULL OR m.cpu_faults NOT NULL)
SELECT o.process_id, owner, n.name, coalesce(s.file, s.module), s.line, s.function, s.source_text, owner_mib,
       moves + coalesce(sum(migrated_bytes), 0), moves + coalesce(sum(to_device_bytes), 0),
       moves + coalesce(sum(to_host_bytes), 0), moves + coalesce(sum(fault_moved_bytes), 0),
       moves + coalesce(sum(migrations), 0), cpu + coalesce(sum(cpu_faults), 0),
       gpu + unsampled + coalesce(sum(gpu_faults), 0),
       gpu + iif(owner = 'allocation', unsampled, 0) + coalesce(sum(gpu_entries), 0),
       gpu + CASE owner WHEN 'allocation' THEN unsampled WHEN 'total' THEN uncapped ELSE 0 END +
         coalesce(sum(batches) FILTER (WHERE o.subject NOT NULL OR owner = 'allocation'), 0),
       cpu + gpu + unsampled + coalesce(sum(pages), 0), cpu + gpu + unsampled + coalesce(sum(pages), 0) * page_bytes,
       gpu + iif(owner = 'allocation', unsampled, 0) + coalesce(sum(fault_time), 0),
       moves + coalesce(sum(copy_time), 0), times + coalesce(sum(kernel_time), 0), calls + coalesce(sum(launches), 0),
       memory + coalesce(sum(allocations), 0), memory + coalesce(sum(allocated_bytes), 0)
FROM owned o
JOIN measured_zeros z ON z.process_id = o.process_id
LEFT JOIN _names n ON n.id = owner_name_id
LEFT JOIN _sites s ON s.id = owner_site_id
GROUP BY 1, 2, 3, 4, 5, 6, 7, 8;

DROP VIEW named_parts;
DROP TABLE measured_parts;
DROP TABLE measured_zeros;
