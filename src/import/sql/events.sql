-- Each format defines the same in_ tables, with CUPTI's numbers for access types, causes, memory kinds and
-- stream flags. A NULL device is the CPU. A name, function, module, file or api that is a number is an id in
-- in_strings. These views turn them into one stream for each kind of event: its time, its pid, and the rest.

CREATE TEMP VIEW range_events AS
WITH numbered AS (SELECT *, iif(pushed, 0, row_number() OVER (ORDER BY start, end)) AS handle FROM in_ranges)
SELECT start AS time_ns, pid, 1 AS begins, handle, thread, name FROM numbered
UNION ALL
SELECT max(end, start + 1), pid, 0, handle, thread, NULL FROM numbered WHERE end IS NOT NULL
ORDER BY time_ns, begins;

-- A free may carry its allocation's correlation, so a call counts only if the event lies inside it.
CREATE TEMP VIEW memory_events AS
SELECT m.start AS time_ns, m.pid, is_free, address, bytes, kind, device, name, c.thread, c.api, c.stack
FROM in_memory m
LEFT JOIN in_calls c ON c.pid = m.pid AND c.correlation = m.correlation AND m.start BETWEEN c.start AND c.end
ORDER BY time_ns, is_free DESC;

CREATE TEMP VIEW launch_events AS
SELECT min(coalesce(c.start, w.start), iif(w.start > 0, w.start, c.start)) AS time_ns, w.pid, w.start, w.end, kind,
       device, context, stream, coalesce(name, api), bytes, thread, stack, gridX, gridY, gridZ, blockX, blockY, blockZ
FROM in_work w LEFT JOIN in_calls c ON c.pid = w.pid AND c.correlation = w.correlation
ORDER BY time_ns, w.start;

CREATE TEMP VIEW wait_events AS
SELECT c.end AS time_ns, w.pid, c.start, context, stream, whole_context, thread, stack
FROM in_waits w CROSS JOIN in_calls c ON c.pid = w.pid AND c.correlation = w.correlation
ORDER BY time_ns;

-- These three are the bulk of a file and usually in order already, so the reader sorts them only if it must.
CREATE TEMP VIEW cpu_fault_events AS
SELECT start, pid, address, access, function, module, file, line FROM in_cpu_faults;

CREATE TEMP VIEW gpu_fault_events AS
SELECT start, pid, end, address, count, device, access FROM in_gpu_faults;

CREATE TEMP VIEW migration_events AS
SELECT start, pid, end, address, bytes, from_device, to_device, cause FROM in_migrations;

CREATE TEMP VIEW paging_events AS
SELECT start, pid, kind, address, bytes, device, cause FROM in_paging ORDER BY start;

-- The kinds of event that the file shows were recorded: it has one, or lists the option that records them.
CREATE TEMP TABLE present AS
SELECT 'cpu_fault' AS kind WHERE EXISTS (SELECT 1 FROM in_cpu_faults)
UNION SELECT 'gpu_fault' WHERE EXISTS (SELECT 1 FROM in_gpu_faults)
UNION SELECT 'migration' WHERE EXISTS (SELECT 1 FROM in_migrations)
UNION SELECT 'allocation' WHERE EXISTS (SELECT 1 FROM in_memory)
UNION SELECT column1 FROM (VALUES ('launch'), ('launch_time')) WHERE EXISTS (SELECT 1 FROM in_work)
UNION SELECT iif(kind GLOB 'throttle*', 'throttling', kind) FROM in_paging;

-- Pages that a fault moved (cause 2), with no fault on that side, prove that faults were lost.
CREATE TEMP VIEW recorded_kinds AS
SELECT kind, 'unknown' AS state FROM present
UNION
SELECT kind, iif(kind GLOB '?pu_fault' AND EXISTS (
  SELECT 1 FROM in_migrations WHERE cause = 2 AND (to_device IS NULL) = (kind = 'cpu_fault')), 'lossy', 'unknown')
FROM in_requested WHERE kind NOT IN present;

-- The files do not give the page size. On Arm it is 64 KiB unless an address shows otherwise.
CREATE TEMP VIEW platform AS SELECT
  driver_version, cuda_version,
  iif(architecture GLOB 'a*64*' AND NOT EXISTS (
        SELECT 1 FROM in_cpu_faults WHERE address % 65536 UNION ALL SELECT 1 FROM in_gpu_faults WHERE address % 65536),
      65536, 4096) AS page_bytes,
  'gpu_fault' IN present OR EXISTS (SELECT 1 FROM in_migrations WHERE cause = 2 AND to_device IS NOT NULL)
    AS pages_on_demand
FROM in_run;
