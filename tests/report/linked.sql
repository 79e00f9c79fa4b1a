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
INSERT INTO _transfer_shapes (id, process_id, initiator, device_id, allocation_link, launch_link, stream_id, stream_link,
                              site_id, direction, from_device_id, to_device_id) VALUES
  (1, 1, 'cpu_fault', NULL, 'exact', 'none', NULL, 'none', 3, NULL, NULL, NULL),
  (2, 1, 'gpu_fault', 1, 'exact', 'exact', 1, 'exact', NULL, 'host_to_device', NULL, 1),
  (3, 1, 'gpu_fault', 1, 'exact', 'exact', 1, 'exact', NULL, NULL, NULL, NULL),
  (4, 1, 'gpu_fault', 1, 'ambiguous', 'exact', 1, 'exact', NULL, NULL, NULL, NULL),
  (5, 1, 'prefetch_call', NULL, 'exact', 'exact', 1, 'exact', 5, 'host_to_device', NULL, 1),
  (6, 1, 'cpu_fault', NULL, 'exact', 'exact', 1, 'exact', 5, 'device_to_host', 1, NULL);
INSERT INTO _transfers (id, shape_id, allocation_id, launch_id, range_id, first_ns, last_ns, low_address, high_address,
                        faults, entries, service_ns, migrations, bytes, speculated_bytes, copy_ns, cost_ns,
                        first_fault_id, last_fault_id, first_migration_id, last_migration_id) VALUES
  (1, 1, 1, NULL, NULL, 100, 200, 0x10000, 0x12000, 2, 2, 20, 0, 0, 0, 0, 20, 1, 2, NULL, NULL),
  (2, 2, 1, 1, 2, 1100, 1200, 0x10000, 0x12000, 2, 8, 600, 1, 8192, 0, 400, 600, 3, 4, 1, 1),
  (3, 3, 2, 1, 2, 1100, 1100, 0x13000, 0x14000, 1, 1, 300, 0, 0, 0, 0, 300, 5, 5, NULL, NULL),
  (4, 4, NULL, 2, 3, 3300, 3300, 0x12000, 0x13000, 1, 1, 100, 0, 0, 0, 0, 100, 6, 6, NULL, NULL),
  (5, 5, 2, 3, NULL, 6000, 6000, 0x14000, 0x15000, 0, 0, NULL, 1, 4096, 0, 70, 70, NULL, NULL, 2, 2),
  (6, 6, 2, 3, NULL, 7000, 7010, 0x14000, 0x15000, 1, 1, 50, 1, 4096, 0, 30, 50, 7, 7, 3, 3);
INSERT INTO _faults (id, transfer_id, time_ns, address, count) VALUES
  (1, 1, 100, 0x10000, 1), (2, 1, 200, 0x11000, 1), (3, 2, 1100, 0x10000, 4), (4, 2, 1100, 0x11000, 4),
  (5, 3, 1100, 0x13000, 1), (6, 4, 3300, 0x12000, 1), (7, 6, 7000, 0x14000, 1);
INSERT INTO _migrations (id, transfer_id, start_ns, duration_ns, address, bytes, cause) VALUES
  (1, 2, 1200, 400, 0x10000, 8192, 2), (2, 5, 6000, 70, 0x14000, 4096, 1), (3, 6, 7010, 30, 0x14000, 4096, 2);
