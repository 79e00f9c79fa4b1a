-- A small profile as linking leaves it, with round figures, for checking sums by eye.
--   host: fills x (2 faults)          GPU: add #1 faults on x and y, add #2 on a page that x and y share
--   host: prefetches y, then reads it back (1 fault)
INSERT INTO _runs (id, command, duration_ns, exit_code) VALUES (1, './app', 10000, 0);
INSERT INTO _processes (id, run_id, pid, end_reason, exit_code, source, page_bytes, start_ns, end_ns)
VALUES (1, 1, 42, 'exited', 0, 'driver', 4096, 0, 10000);
INSERT INTO _coverage SELECT 1, value, 'complete', 0, 1
FROM json_each('["cpu_fault", "gpu_fault", "migration", "launch", "allocation"]');
INSERT INTO _devices (id, process_id, ordinal, name, demand_paging) VALUES (1, 1, 0, 'Test GPU', 1);
INSERT INTO _streams (id, process_id, device_id, cuda_id) VALUES (1, 1, 1, 7);
INSERT INTO _sites (id, function, file, line) VALUES
  (1, 'main', '/src/app.cu', 10), (2, 'main', '/src/app.cu', 11), (3, 'fill(float*)', '/src/app.cu', 20),
  (4, 'main', '/src/app.cu', 30), (5, 'main', '/src/app.cu', 40);
INSERT INTO _names (id, name) VALUES
  (1, 'x'), (2, 'y'), (3, 'add(float*, float*)'), (4, 'cudaMemPrefetchAsync'), (5, 'step'), (6, 'inner'), (7, 'idle');
INSERT INTO _ranges (id, process_id, parent_id, name_id, iteration, start_ns, end_ns) VALUES
  (1, 1, NULL, 5, 1, 900, 3000), (2, 1, 1, 6, 1, 950, 2900), (3, 1, NULL, 5, 2, 3000, 5000);
INSERT INTO _allocations (id, process_id, kind, name_id, address, bytes, site_id, alloc_ns) VALUES
  (1, 1, 'managed', 1, 0x10000, 10240, 1, 10), (2, 1, 'managed', 2, 0x12800, 10240, 2, 20),
  (3, 1, 'managed', 7, 0x20000, 4096, 2, 30);
INSERT INTO _launch_shapes (id, process_id, kind, name_id, device_id, stream_id, site_id, launches, timed_launches, duration_ns)
VALUES (1, 1, 'kernel', 3, 1, 1, 4, 1, 1, 1500), (2, 1, 'kernel', 3, 1, 1, 4, 1, 1, 500),
       (3, 1, 'prefetch', 4, 1, 1, 5, 1, 1, 70);
INSERT INTO _launches (id, shape_id, call_ns, start_ns, end_ns, range_id, argument_set_id) VALUES
  (1, 1, 990, 1000, 2500, 2, 1), (2, 2, 3100, 3200, 3700, 3, 1), (3, 3, 5900, 6000, 6070, NULL, NULL);
INSERT INTO _launch_service VALUES (1, 1, 900), (2, 1, 100);
INSERT INTO _fault_groups (id, process_id, processor, device_id, allocation_id, allocation_link, launch_id, launch_link,
                           stream_id, stream_link, site_id, range_id, faults, entries, service_ns, first_ns, last_ns,
                           first_fault_id, last_fault_id) VALUES
  (1, 1, 'cpu', NULL, 1, 'exact', NULL, 'none', NULL, 'none', 3, NULL, 2, 2, 20, 100, 200, 1, 2),
  (2, 1, 'gpu', 1, 1, 'exact', 1, 'exact', 1, 'exact', NULL, 2, 2, 8, 600, 1100, 1100, 3, 4),
  (3, 1, 'gpu', 1, 2, 'exact', 1, 'exact', 1, 'exact', NULL, 2, 1, 1, 300, 1100, 1100, 5, 5),
  (4, 1, 'gpu', 1, NULL, 'ambiguous', 2, 'exact', 1, 'exact', NULL, 3, 1, 1, 100, 3300, 3300, 6, 6),
  (5, 1, 'cpu', NULL, 2, 'exact', 3, 'exact', 1, 'exact', 5, NULL, 1, 1, 50, 7000, 7000, 7, 7);
INSERT INTO _faults (id, group_id, time_ns, address, count) VALUES
  (1, 1, 100, 0x10000, 1), (2, 1, 200, 0x11000, 1), (3, 2, 1100, 0x10000, 4), (4, 2, 1100, 0x11000, 4),
  (5, 3, 1100, 0x13000, 1), (6, 4, 3300, 0x12000, 1), (7, 5, 7000, 0x14000, 1);
INSERT INTO _migration_groups (id, process_id, direction, from_device_id, to_device_id, cause, trigger, allocation_id,
                               launch_id, launch_link, stream_id, site_id, range_id, migrations, bytes, copy_ns,
                               first_ns, last_ns, first_migration_id, last_migration_id) VALUES
  (1, 1, 'host_to_device', NULL, 1, 'fault', 'gpu_fault', 1, 1, 'exact', 1, NULL, 2, 1, 8192, 400, 1200, 1200, 1, 1),
  (2, 1, 'host_to_device', NULL, 1, 'prefetch_call', 'prefetch_call', 2, 3, 'exact', 1, 5, NULL, 1, 4096, 70, 6000, 6000, 2, 2),
  (3, 1, 'device_to_host', 1, NULL, 'fault', 'cpu_fault', 2, 3, 'exact', 1, 5, NULL, 1, 4096, 30, 7010, 7010, 3, 3);
INSERT INTO _migrations (id, group_id, start_ns, duration_ns, address, bytes) VALUES
  (1, 1, 1200, 400, 0x10000, 8192), (2, 2, 6000, 70, 0x14000, 4096), (3, 3, 7010, 30, 0x14000, 4096);
