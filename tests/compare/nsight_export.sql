-- A small export in the layout of Nsight Systems 2025. Pid 7 (global id 117440512) has thread 9 (117440521).
--
--   us    100     300..320   400        1000..1900           2000     2100     3000
--   host  malloc  2 faults   launch     [in the step range]  synced   1 fault  free
--   GPU                                 2 batches, 3 MiB up           4 KiB down
CREATE TABLE META_DATA_EXPORT (name, value);
INSERT INTO META_DATA_EXPORT VALUES ('EXPORT_PRODUCT_VERSION', '2025.3.1'), ('EXPORT_SCHEMA_VERSION_MAJOR', '3');
CREATE TABLE META_DATA_CAPTURE (name, value);
INSERT INTO META_DATA_CAPTURE VALUES
  ('PROCESS_0:ARGUMENT_0', 'a b'), ('PROCESS_0:COMMAND', './app'), ('PROCESS_0:ENVIRONMENT_VARIABLE', 'TOKEN=hidden');
CREATE TABLE TARGET_INFO_SYSTEM_ENV (name, value);
INSERT INTO TARGET_INFO_SYSTEM_ENV VALUES
  ('Hostname', 'node1'), ('NvDriverVersion', '5806506'), ('CudaDriverVersion', '13000'), ('CpuArchitecture', 'x86_64');
CREATE TABLE StringIds (id INTEGER PRIMARY KEY, value);
INSERT INTO StringIds VALUES
  (0, 'cudaMallocManaged_v6000'), (1, 'cudaLaunchKernel_v7000'), (2, 'cudaDeviceSynchronize_v3020'),
  (3, 'cudaFree_v3020'), (4, 'scale(float*)'), (5, '_Z5scalePf'), (6, 'fill'), (7, '/build/app'),
  (8, '/src/app.cu'), (9, 'main'), (10, '/usr/lib/libcuda.so.1'), (11, '0x7f0012345678');
CREATE TABLE PROCESSES (globalPid, pid, name);
INSERT INTO PROCESSES VALUES (117440512, 7, './app'), (16777216, 1, 'init');

-- CUDA's device 0 is the machine's GPU 1.
CREATE TABLE TARGET_INFO_GPU (id, cuDevice, name, uuid, totalMemory, busLocation, computeMajor, computeMinor);
INSERT INTO TARGET_INFO_GPU VALUES
  (0, 1, 'Idle GPU', '00000000-0000-0000-0000-0000000000aa', 1024, '0000:01:00.0', 7, 5),
  (1, 0, 'Busy GPU', '00000000-0000-0000-0000-0000000000bb', 2048, '0000:02:00.0', 9, 0);
CREATE TABLE TARGET_INFO_CUDA_DEVICE (gpuId, cudaId, pid);
INSERT INTO TARGET_INFO_CUDA_DEVICE VALUES (1, 0, 7);
CREATE TABLE TARGET_INFO_CUDA_STREAM (streamId, processId, contextId, flag);
INSERT INTO TARGET_INFO_CUDA_STREAM VALUES (13, 7, 1, 2);

CREATE TABLE CUDA_CALLCHAINS (id, symbol, module, unresolved, stackDepth);
INSERT INTO CUDA_CALLCHAINS VALUES (1, 11, 10, 1, 0), (1, 9, 7, 0, 1);
CREATE TABLE CUPTI_ACTIVITY_KIND_RUNTIME (start, end, globalTid, correlationId, nameId, callchainId);
INSERT INTO CUPTI_ACTIVITY_KIND_RUNTIME VALUES
  (50, 120, 117440521, 1, 0, 1), (400, 450, 117440521, 2, 1, 1), (500, 2000, 117440521, 3, 2, NULL),
  (2900, 3100, 117440521, 4, 3, NULL);
CREATE TABLE CUPTI_ACTIVITY_KIND_KERNEL (
  start, end, deviceId, contextId, streamId, correlationId, globalPid, demangledName, mangledName, gridX, gridY,
  gridZ, blockX, blockY, blockZ);
INSERT INTO CUPTI_ACTIVITY_KIND_KERNEL VALUES (1000, 1900, 0, 1, 13, 2, 117440512, 4, 5, 8, 1, 1, 256, 1, 1);
CREATE TABLE CUPTI_ACTIVITY_KIND_SYNCHRONIZATION (start, end, contextId, streamId, correlationId, globalPid, syncType);
INSERT INTO CUPTI_ACTIVITY_KIND_SYNCHRONIZATION VALUES (510, 1990, 1, 4294967295, 3, 117440512, 0);
CREATE TABLE NVTX_EVENTS (start, end, eventType, text, textId, globalTid);
INSERT INTO NVTX_EVENTS VALUES (350, 2050, 59, 'step', NULL, 117440521), (360, NULL, 34, 'a mark', NULL, 117440521);

CREATE TABLE CUDA_GPU_MEMORY_USAGE_EVENTS (
  start, globalPid, deviceId, address, bytes, memKind, memoryOperationType, name, correlationId);
INSERT INTO CUDA_GPU_MEMORY_USAGE_EVENTS VALUES
  (100, 117440512, 0, 0x10000000, 4194304, 4, 0, NULL, 1), (3000, 117440512, 0, 0x10000000, 4194304, 4, 1, NULL, 4);
CREATE TABLE CUDA_UM_CPU_PAGE_FAULT_EVENTS (
  start, globalPid, address, CpuInstruction, module, unresolvedFaultPc, sourceFile, sourceLine);
INSERT INTO CUDA_UM_CPU_PAGE_FAULT_EVENTS VALUES
  (2100, 117440512, 0x10001000, 9, 7, 0, 8, 30), (300, 117440512, 0x10000000, 6, 7, 0, 8, 12),
  (320, 117440512, 0x10200000, 6, 7, 0, 8, 12);
CREATE TABLE CUDA_UM_GPU_PAGE_FAULT_EVENTS (start, end, globalPid, deviceId, address, numberOfPageFaults, faultAccessType);
INSERT INTO CUDA_UM_GPU_PAGE_FAULT_EVENTS VALUES
  (1100, 1300, 117440512, 0, 0x10000000, 40, 1), (1400, 1600, 117440512, 0, 0x10200000, 2, 2);
CREATE TABLE CUPTI_ACTIVITY_KIND_MEMCPY (
  start, end, deviceId, contextId, streamId, correlationId, globalPid, bytes, copyKind, migrationCause, virtualAddress);
INSERT INTO CUPTI_ACTIVITY_KIND_MEMCPY VALUES
  (2110, 2120, 0, 0, 0, 0, 117440512, 4096, 12, 2, 0x10001000),
  (1150, 1250, 0, 0, 0, 0, 117440512, 2097152, 11, 2, 0x10000000),
  (1450, 1550, 0, 0, 0, 0, 117440512, 1048576, 11, 2, 0x10200000);

UPDATE CUPTI_ACTIVITY_KIND_RUNTIME SET start = start * 1000, end = end * 1000;
UPDATE CUPTI_ACTIVITY_KIND_KERNEL SET start = start * 1000, end = end * 1000;
UPDATE CUPTI_ACTIVITY_KIND_MEMCPY SET start = start * 1000, end = end * 1000;
UPDATE NVTX_EVENTS SET start = start * 1000, end = end * 1000;
UPDATE CUDA_GPU_MEMORY_USAGE_EVENTS SET start = start * 1000;
UPDATE CUDA_UM_CPU_PAGE_FAULT_EVENTS SET start = start * 1000;
UPDATE CUDA_UM_GPU_PAGE_FAULT_EVENTS SET start = start * 1000, end = end * 1000;
