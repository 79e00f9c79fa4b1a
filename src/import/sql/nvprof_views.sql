-- An nvprof file as the in_ tables that events.sql describes. It holds one process, and its rows are CUPTI's
-- activity records, timed from the Unix epoch.

CREATE TEMP VIEW in_strings AS SELECT _id_ AS id, value FROM StringTable WHERE _id_ != 0;
CREATE TEMP VIEW counters AS SELECT * FROM CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER;

CREATE TEMP VIEW api_calls AS
SELECT * FROM CUPTI_ACTIVITY_KIND_RUNTIME UNION ALL SELECT * FROM CUPTI_ACTIVITY_KIND_DRIVER;

CREATE TEMP TABLE process AS
SELECT coalesce((SELECT processId FROM api_calls), (SELECT processId FROM counters), 0) AS pid,
       (SELECT value FROM CUPTI_ACTIVITY_KIND_NAME JOIN in_strings ON id = name WHERE objectKind = 1) AS command;

CREATE TEMP VIEW in_processes AS
SELECT pid, substr(command, 1, instr(command || ' ', ' ') - 1) AS executable,
       substr(command, instr(command || ' ', ' ')) AS arguments, NULL AS rank
FROM process;

CREATE TEMP TABLE in_command (word);
CREATE TEMP TABLE in_requested (kind);
CREATE TEMP TABLE in_frames (stack, depth, function, module);

CREATE TEMP VIEW in_devices AS
SELECT NULL AS pid, id AS ordinal, (SELECT value FROM in_strings s WHERE s.id = d.name) AS name, hex(uuid) AS uuid,
       globalMemorySize AS memory_bytes, NULL AS pci_address, computeCapabilityMajor AS major,
       computeCapabilityMinor AS minor
FROM CUPTI_ACTIVITY_KIND_DEVICE d;

INSERT OR IGNORE INTO in_streams SELECT pid, contextId, streamId, flag FROM CUPTI_ACTIVITY_KIND_STREAM, process;

INSERT OR IGNORE INTO in_calls
SELECT pid, correlationId, start, end, threadId & 0xffffffff, NULL, NULL FROM api_calls, process;

CREATE TEMP VIEW in_work AS
SELECT pid, correlationId AS correlation, start, end, 'kernel' AS kind, deviceId AS device, contextId AS context,
       streamId AS stream, name, 0 AS bytes, gridX, gridY, gridZ, blockX, blockY, blockZ
FROM (SELECT * FROM CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL UNION ALL SELECT * FROM CUPTI_ACTIVITY_KIND_KERNEL), process
UNION ALL
SELECT pid, correlationId, start, end, 'memcpy', deviceId, contextId, streamId, NULL, bytes, 0, 0, 0, 0, 0, 0
FROM CUPTI_ACTIVITY_KIND_MEMCPY, process
UNION ALL
SELECT pid, correlationId, start, end, 'memcpy', deviceId, contextId, streamId, NULL, bytes, 0, 0, 0, 0, 0, 0
FROM CUPTI_ACTIVITY_KIND_MEMCPY2, process
UNION ALL
SELECT pid, correlationId, start, end, 'memset', deviceId, contextId, streamId, NULL, bytes, 0, 0, 0, 0, 0, 0
FROM CUPTI_ACTIVITY_KIND_MEMSET, process;

-- Types 1, 3 and 4 wait for an event, a stream and the context. A copy's flag 1 marks it asynchronous.
CREATE TEMP VIEW in_waits AS
SELECT pid, correlationId AS correlation, contextId AS context, iif(type = 3, streamId, NULL) AS stream,
       type = 4 AS whole_context
FROM CUPTI_ACTIVITY_KIND_SYNCHRONIZATION, process WHERE type IN (1, 3, 4)
UNION ALL
SELECT c.pid, c.correlation, m.contextId, m.streamId, 0
FROM process p CROSS JOIN CUPTI_ACTIVITY_KIND_MEMCPY m
CROSS JOIN in_calls c ON c.pid = p.pid AND c.correlation = m.correlationId
WHERE NOT m.flags & 1 AND m.end <= c.end;

CREATE TEMP VIEW in_memory AS
SELECT pid, NULL AS correlation, start, 0 AS is_free, address, bytes, memoryKind AS kind, deviceId AS device,
       (SELECT value FROM in_strings WHERE id = name) AS name
FROM CUPTI_ACTIVITY_KIND_MEMORY, process
UNION ALL
SELECT pid, NULL, end, 1, address, bytes, memoryKind, deviceId, NULL
FROM CUPTI_ACTIVITY_KIND_MEMORY, process WHERE end > 0;

-- Flags 2 and 4 mark a range's start and end. Its objectId is the pid and the thread, little-endian.
CREATE TEMP VIEW in_ranges AS
WITH threads AS MATERIALIZED (
  SELECT thread, printf('%02X%02X%02X%02X', thread & 255, thread >> 8 & 255, thread >> 16 & 255, thread >> 24) AS bytes
  FROM (SELECT DISTINCT thread FROM in_calls))
SELECT pid, (SELECT thread FROM threads WHERE bytes = substr(hex(b.objectId), 9, 8)) AS thread,
       b.timestamp AS start, e.timestamp AS end, b.objectId = e.objectId AS pushed,
       (SELECT value FROM in_strings s WHERE s.id = b.name) AS name
FROM process, CUPTI_ACTIVITY_KIND_MARKER b LEFT JOIN CUPTI_ACTIVITY_KIND_MARKER e ON e.id = b.id AND e.flags & 4
WHERE b.flags & 2;

CREATE TEMP VIEW in_cpu_faults AS
SELECT pid, start, address, flags AS access, NULL AS function, NULL AS module, NULL AS file, NULL AS line
FROM counters, process WHERE counterKind = 3;

CREATE TEMP VIEW in_gpu_faults AS
SELECT pid, start, end, address, value AS count, srcId AS device, flags AS access
FROM counters, process WHERE counterKind = 4;

CREATE TEMP VIEW in_migrations AS
SELECT pid, start, end, address, value AS bytes, iif(counterKind = 1, NULL, coalesce(srcId, 0)) AS from_device,
       iif(counterKind = 2, NULL, coalesce(dstId, 0)) AS to_device, flags AS cause
FROM counters, process WHERE counterKind IN (1, 2, 8);

-- A throttling's flag 1 marks the CPU, whose id is otherwise 0xffffffff.
CREATE TEMP VIEW in_paging AS
WITH events AS (
  SELECT *, iif(counterKind = 5 OR (counterKind = 6 AND flags & 1), NULL, nullif(srcId & 0xffffffff, 0xffffffff)) AS device
  FROM counters, process WHERE counterKind IN (5, 6, 7))
SELECT pid, start, CASE counterKind WHEN 5 THEN 'thrashing' WHEN 6 THEN 'throttle_start' ELSE 'remote_map' END AS kind,
       address, iif(counterKind = 6, 0, value) AS bytes, device, iif(counterKind = 7, flags, 0) AS cause
FROM events
UNION ALL
SELECT pid, end, 'throttle_end', address, 0, device, 0 FROM events WHERE counterKind = 6;

CREATE TEMP VIEW in_run AS
WITH span AS (
  SELECT min(start) AS first_ns, max(max(start, end)) AS last_ns
  FROM (SELECT start, end FROM in_calls UNION ALL SELECT start, end FROM in_work
        UNION ALL SELECT start, end FROM counters)
  WHERE start > 0)
SELECT 'nvprof' AS tool, NULL AS tool_version, NULL AS host,
       strftime('%Y-%m-%dT%H:%M:%SZ', first_ns / 1000000000, 'unixepoch') AS started_at, first_ns - 1 AS origin_ns,
       last_ns - first_ns + 1 AS duration_ns, NULL AS architecture, NULL AS driver_version, NULL AS cuda_version
FROM span;
