-- The groups, read as transfers.
CREATE VIEW _transfer_shapes AS
SELECT 2 * id AS id, process_id, processor || '_fault' AS initiator, allocation_link, launch_link, stream_id, stream_link,
       device_id, client, thread_id, stack_id, site_id, line_link, first_touch, NULL AS direction, NULL AS from_device_id,
       NULL AS to_device_id
FROM _fault_groups
UNION ALL
SELECT 2 * id + 1, process_id, coalesce(trigger, iif(cause IN ('eviction', 'access_counters'), cause, 'unknown')),
       iif(allocation_id NOT NULL, 'exact', 'none'), launch_link, stream_id, launch_link, NULL, NULL, NULL, NULL, site_id,
       NULL, NULL, direction, from_device_id, to_device_id
FROM _migration_groups;

-- The same.
CREATE VIEW _transfers AS
SELECT 2 * id AS id, 2 * id AS shape_id, allocation_id, launch_id, candidate_set_id, range_id, unsynchronized_launch_id,
       first_ns, last_ns, low_address, high_address + 4096 AS high_address, faults, entries, writes, pages, batches, service_ns,
       0 AS migrations, 0 AS bytes, 0 AS speculated_bytes, 0 AS returned_bytes, 0 AS refetched_bytes, 0 AS copy_ns,
       coalesce(service_ns, 0) AS cost_ns, first_fault_id, last_fault_id, NULL AS first_migration_id, NULL AS last_migration_id
FROM _fault_groups
UNION ALL
SELECT 2 * id + 1, 2 * id + 1, allocation_id, launch_id, candidate_set_id, range_id, NULL, first_ns, last_ns, low_address,
       high_address, 0, 0, 0, 0, 0, NULL, migrations, bytes, iif(cause = 'speculation', bytes, 0), 0, refetched_bytes, copy_ns,
       iif(cause = 'prefetch_call', copy_ns, 0), NULL, NULL, first_migration_id, last_migration_id
FROM _migration_groups;

-- The same.
CREATE VIEW _new_faults AS
SELECT id, 2 * group_id AS transfer_id, time_ns, address, access, count, batch_id, service_ns FROM _faults;

-- The same. cause is the number of a record::MigrationCause.
CREATE VIEW _new_migrations AS
SELECT m.id, 2 * group_id + 1 AS transfer_id, start_ns, duration_ns, address, m.bytes, fault_id,
       CASE g.cause WHEN 'prefetch_call' THEN 1 WHEN 'fault' THEN 2 WHEN 'speculation' THEN 3 WHEN 'eviction' THEN 4
                    WHEN 'access_counters' THEN 5 ELSE 0 END AS cause
FROM _migrations m JOIN _migration_groups g ON g.id = m.group_id;
