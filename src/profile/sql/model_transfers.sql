SELECT id, shape_id, allocation_id, launch_id, candidate_set_id, range_id, unsynchronized_launch_id, first_ns, last_ns,
       low_address, high_address, faults, entries, bytes, returned_bytes, first_returned_bytes, refetched_bytes,
       service_ns, copy_ns, cost_ns, pages, batches, migrations, writes AS wrote, bytes > speculated_bytes AS was_demanded
FROM _transfers ORDER BY id
