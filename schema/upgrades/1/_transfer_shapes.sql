-- Format 1 had groups of faults and groups of migrations. Each is read as a transfer with a shape of its own.
-- LIMIT -1 makes SQLite read the groups once, and not again for each row that is joined to them.
SELECT 2 * id AS id, process_id, processor || '_fault' AS initiator, allocation_link, launch_link, stream_id, stream_link,
       device_id, client, thread_id, stack_id, site_id, line_link, first_touch, NULL AS direction, NULL AS from_device_id,
       NULL AS to_device_id
FROM old._fault_groups
UNION ALL
SELECT 2 * id + 1, process_id,
       coalesce(trigger, iif(cause IN ('fault', 'speculation'), 'unseen_fault', cause)),
       CASE WHEN allocation_id NOT NULL THEN 'exact'
            WHEN process_id IN (SELECT process_id FROM old._coverage
                                WHERE event_kind = 'allocation' AND state IN ('lossy', 'not_recorded')) THEN 'not_recorded'
            ELSE 'none' END,
       launch_link, stream_id, launch_link, NULL, NULL, NULL, NULL, site_id, NULL, NULL, direction, from_device_id,
       to_device_id
FROM old._migration_groups
LIMIT -1
