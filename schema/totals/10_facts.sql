-- What summing needs to know of each process and each launch shape.
DELETE FROM _totals;

DROP TABLE IF EXISTS temp.process_facts;
CREATE TEMP TABLE process_facts (
  process_id INTEGER PRIMARY KEY, cpu_complete, gpu_complete, migrations_complete, launches_complete,
  allocations_complete, cpu_timed, gpu_timed, gpu_sampled, allocations_missed);

INSERT INTO process_facts
SELECT p.id,
       max(c.event_kind = 'cpu_fault'), max(c.event_kind = 'gpu_fault'), max(c.event_kind = 'migration'),
       max(c.event_kind = 'launch'), max(c.event_kind = 'allocation'), 0, 0, 0,
       EXISTS (SELECT 1 FROM _coverage
               WHERE process_id = p.id AND event_kind = 'allocation' AND state IN ('lossy', 'not_recorded'))
FROM _processes p LEFT JOIN _coverage c ON c.process_id = p.id AND c.state = 'complete'
GROUP BY p.id;

UPDATE process_facts SET cpu_timed = seen.cpu_timed, gpu_timed = seen.gpu_timed, gpu_sampled = seen.gpu_sampled
FROM (SELECT process_id, max(processor = 'cpu' AND timed) AS cpu_timed,
             max(processor = 'gpu' AND timed) AS gpu_timed, max(sampled) AS gpu_sampled
      FROM (SELECT DISTINCT process_id, processor, service_ns IS NOT NULL AS timed,
                            allocation_link IS 'sampled' AS sampled
            FROM _fault_groups)
      GROUP BY process_id) seen
WHERE seen.process_id = process_facts.process_id;

-- CUPTI can lose most GPU faults and keep their copies, whose time is then the better lower bound.
-- The plus keeps SQLite from reading every group before it has looked at gpu_sampled.
UPDATE process_facts SET gpu_timed = 0
WHERE gpu_sampled AND +process_id IN (
  SELECT process_id
  FROM (SELECT process_id, service_ns AS surplus_ns FROM _fault_groups WHERE processor = 'gpu'
        UNION ALL
        SELECT process_id, -copy_ns FROM _migration_groups
        WHERE direction <> 'device_to_host' AND cause IN ('fault', 'speculation', 'unknown'))
  GROUP BY process_id HAVING sum(surplus_ns) < 0);

-- The first shape of a kernel stands for all of them.
DROP TABLE IF EXISTS temp.first_shapes;
CREATE TEMP TABLE first_shapes (id INTEGER PRIMARY KEY, first_id);

INSERT INTO first_shapes
SELECT id, min(id) OVER (PARTITION BY process_id, kind, name_id) FROM _launch_shapes;

-- The summands again, summed by the first seven columns for comparison.sql, so that it need not read and sort
-- millions of groups. Each view fills the columns that it has too. A key of 0 is NULL.
DROP TABLE IF EXISTS temp.summed_parts;
CREATE TEMP TABLE summed_parts (
  process_id, site_id, name_id, size_mib, shape_id, host_site_id, on_cpu,
  cpu_faults, gpu_faults, gpu_entries, group_batches, service_ns, migrated_bytes, to_device_bytes, to_host_bytes,
  fault_moved_bytes, migrations, copy_ns, allocations, allocated_bytes, pages, launch_batches, process_batches);
