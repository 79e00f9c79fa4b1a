-- An Nsight Systems export as the in_ tables that events.sql describes.
-- A global id holds the thread in its low 24 bits and the pid in the next 24.

CREATE TEMP VIEW in_strings AS SELECT id, value FROM StringIds;

CREATE TEMP TABLE settings AS
SELECT name, value FROM EXPORT_META_DATA
UNION ALL SELECT name, value FROM META_DATA_EXPORT
UNION ALL SELECT name, value FROM TARGET_INFO_SYSTEM_ENV
  WHERE name IN ('Hostname', 'CpuArchitecture', 'NvDriverVersion', 'CudaDriverVersion')
UNION ALL SELECT name, value FROM META_DATA_CAPTURE WHERE name GLOB '*COLLECT_*';

CREATE TEMP VIEW in_command AS
SELECT value AS word FROM META_DATA_CAPTURE WHERE name = 'PROCESS_0:COMMAND' OR name GLOB 'PROCESS_0:ARGUMENT_[0-9]*'
ORDER BY name != 'PROCESS_0:COMMAND', length(name), name;

CREATE TEMP VIEW in_run AS SELECT
  'Nsight Systems' AS tool,
  (SELECT value FROM settings WHERE name = 'EXPORT_PRODUCT_VERSION') AS tool_version,
  (SELECT value FROM settings WHERE name = 'Hostname') AS host,
  (SELECT utcTime || 'Z' FROM TARGET_INFO_SESSION_START_TIME) AS started_at,
  0 AS origin_ns,
  (SELECT max(duration) FROM ANALYSIS_DETAILS) AS duration_ns,
  (SELECT value FROM settings WHERE name = 'CpuArchitecture') AS architecture,
  -- Older exports leave out the dots: 52510517 is 525.105.17.
  (SELECT iif(value GLOB '*.*', value,
              substr(value, 1, 3) || '.' || substr(value, 4, length(value) - 5) || '.' || substr(value, -2))
   FROM settings WHERE name = 'NvDriverVersion' AND length(value) >= 6)
    AS driver_version,
  (SELECT (value / 1000) || '.' || (value % 1000 / 10) FROM settings WHERE name = 'CudaDriverVersion' AND value + 0 > 0)
    AS cuda_version;

CREATE TEMP VIEW in_requested AS
SELECT column2 AS kind FROM (VALUES
  ('*COLLECT_UVM_CPU_PAGE_FAULTS', 'cpu_fault'), ('*COLLECT_UVM_GPU_PAGE_FAULTS', 'gpu_fault'),
  ('*COLLECT_UVM_?PU_PAGE_FAULTS', 'migration'), ('*COLLECT_GPU_MEMORY_USAGE', 'allocation'))
JOIN settings ON name GLOB column1 AND value = 'true';

CREATE TEMP VIEW in_processes AS
SELECT globalPid >> 24 & 0xffffff AS pid, name AS executable, NULL AS arguments,
       (SELECT rank FROM MPI_RANKS WHERE globalTid >> 24 = globalPid >> 24) AS rank
FROM PROCESSES;

-- Newer exports map each process's ordinals to GPUs. Older ones have one mapping for all.
CREATE TEMP VIEW in_devices AS
SELECT c.pid, coalesce(c.cudaId, g.cuDevice, g.id) AS ordinal, g.name, replace(g.uuid, '-', '') AS uuid,
       g.totalMemory AS memory_bytes, g.busLocation AS pci_address, g.computeMajor AS major,
       g.computeMinor AS minor
FROM TARGET_INFO_GPU g LEFT JOIN TARGET_INFO_CUDA_DEVICE c ON c.gpuId = g.id
UNION ALL
SELECT NULL, deviceId, name, NULL, NULL, NULL, computeCapabilityMajor, computeCapabilityMinor
FROM TARGET_INFO_CUDA_GPU;

INSERT OR IGNORE INTO in_streams SELECT processId, contextId, streamId, flag FROM TARGET_INFO_CUDA_STREAM;

CREATE TEMP VIEW in_frames AS
SELECT id AS stack, stackDepth AS depth, iif(unresolved, NULL, symbol) AS function, module FROM CUDA_CALLCHAINS;

INSERT OR IGNORE INTO in_calls
SELECT globalTid >> 24 & 0xffffff, correlationId, start, end, globalTid & 0xffffff, nameId, callchainId
FROM CUPTI_ACTIVITY_KIND_RUNTIME;

CREATE TEMP VIEW in_work AS
SELECT globalPid >> 24 & 0xffffff AS pid, correlationId AS correlation, start, end, 'kernel' AS kind,
       deviceId AS device, contextId AS context, streamId AS stream, coalesce(mangledName, demangledName) AS name,
       0 AS bytes, gridX, gridY, gridZ, blockX, blockY, blockZ
FROM CUPTI_ACTIVITY_KIND_KERNEL
UNION ALL
SELECT globalPid >> 24 & 0xffffff, correlationId, start, end, 'memcpy', deviceId, contextId, streamId, NULL, bytes,
       0, 0, 0, 0, 0, 0
FROM CUPTI_ACTIVITY_KIND_MEMCPY WHERE copyKind NOT BETWEEN 11 AND 13
UNION ALL
SELECT globalPid >> 24 & 0xffffff, correlationId, start, end, 'memset', deviceId, contextId, streamId, NULL, bytes,
       0, 0, 0, 0, 0, 0
FROM CUPTI_ACTIVITY_KIND_MEMSET
UNION ALL
SELECT globalPid >> 24 & 0xffffff, correlationId, start, end, 'graph', deviceId, contextId, streamId, NULL, 0,
       0, 0, 0, 0, 0, 0
FROM CUPTI_ACTIVITY_KIND_GRAPH_TRACE;

-- The table of synchronizations is often missing, and its types were renumbered, so the calls say what waited.
CREATE TEMP TABLE waiting_calls (api INTEGER PRIMARY KEY, target);
INSERT OR IGNORE INTO waiting_calls
SELECT id, CASE WHEN value GLOB '*Stream*' THEN 'stream' WHEN value NOT GLOB '*Event*' AND value NOT GLOB '*Memcpy*'
                THEN 'context' END
FROM StringIds WHERE value GLOB 'cu*Synchronize*' OR (value GLOB 'cu*Memcpy*' AND value NOT GLOB '*Async*');

CREATE TEMP VIEW in_waits AS
SELECT c.pid, c.correlation, s.contextId AS context, iif(target = 'stream', s.streamId, NULL) AS stream,
       target = 'context' AS whole_context
FROM in_calls c CROSS JOIN waiting_calls w ON w.api = c.api
LEFT JOIN (SELECT globalPid >> 24 & 0xffffff AS pid, correlationId, contextId, streamId
           FROM CUPTI_ACTIVITY_KIND_SYNCHRONIZATION GROUP BY 1, 2) s
  ON s.pid = c.pid AND s.correlationId = c.correlation;

-- A __managed__ variable is listed twice: as managed memory (4) and as static managed memory (6).
CREATE TEMP VIEW in_memory AS
SELECT globalPid >> 24 & 0xffffff AS pid, correlationId AS correlation, start, memoryOperationType = 1 AS is_free,
       address, bytes, memKind + 1 AS kind, deviceId AS device, name
FROM CUDA_GPU_MEMORY_USAGE_EVENTS
WHERE memKind != 4 OR (globalPid, address) NOT IN (
  SELECT globalPid, address FROM CUDA_GPU_MEMORY_USAGE_EVENTS WHERE memKind = 6);

CREATE TEMP VIEW in_ranges AS
SELECT globalTid >> 24 & 0xffffff AS pid, globalTid & 0xffffff AS thread, start, end, eventType = 59 AS pushed,
       coalesce(text, (SELECT value FROM StringIds WHERE id = textId)) AS name
FROM NVTX_EVENTS WHERE eventType IN (59, 60);

CREATE TEMP VIEW in_cpu_faults AS
SELECT globalPid >> 24 & 0xffffff AS pid, start, address, 0 AS access,
       iif(unresolvedFaultPc, NULL, CpuInstruction) AS function, module, sourceFile AS file, sourceLine AS line
FROM CUDA_UM_CPU_PAGE_FAULT_EVENTS;

CREATE TEMP VIEW in_gpu_faults AS
SELECT globalPid >> 24 & 0xffffff AS pid, start, end, address, numberOfPageFaults AS count, deviceId AS device,
       faultAccessType AS access
FROM CUDA_UM_GPU_PAGE_FAULT_EVENTS;

CREATE TEMP VIEW in_migrations AS
SELECT globalPid >> 24 & 0xffffff AS pid, start, end, virtualAddress AS address, bytes,
       CASE copyKind WHEN 12 THEN deviceId WHEN 13 THEN coalesce(srcDeviceId, deviceId) END AS from_device,
       CASE copyKind WHEN 11 THEN deviceId WHEN 13 THEN coalesce(dstDeviceId, deviceId) END AS to_device,
       migrationCause AS cause
FROM CUPTI_ACTIVITY_KIND_MEMCPY WHERE copyKind BETWEEN 11 AND 13;

CREATE TEMP TABLE in_paging (pid, start, kind, address, bytes, device, cause);
