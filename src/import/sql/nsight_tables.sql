-- What is read of an Nsight Systems export. It leaves out empty tables and its columns vary by version, so a
-- missing table reads as empty and a missing column as NULL, unless it is NOT NULL here.
CREATE TEMP TABLE StringIds (id NOT NULL, value NOT NULL);
CREATE TEMP TABLE EXPORT_META_DATA (name, value);
CREATE TEMP TABLE META_DATA_EXPORT (name, value);
CREATE TEMP TABLE META_DATA_CAPTURE (name, value);
CREATE TEMP TABLE ANALYSIS_DETAILS (duration);
CREATE TEMP TABLE PROCESSES (globalPid, name);
CREATE TEMP TABLE MPI_RANKS (globalTid, rank);
CREATE TEMP TABLE TARGET_INFO_SESSION_START_TIME (utcTime);
CREATE TEMP TABLE TARGET_INFO_SYSTEM_ENV (name, value);
CREATE TEMP TABLE TARGET_INFO_GPU (id, cuDevice, name, uuid, totalMemory, busLocation, computeMajor, computeMinor);
CREATE TEMP TABLE TARGET_INFO_CUDA_GPU (deviceId, name, computeCapabilityMajor, computeCapabilityMinor);
CREATE TEMP TABLE TARGET_INFO_CUDA_DEVICE (gpuId, cudaId, pid);
CREATE TEMP TABLE TARGET_INFO_CUDA_STREAM (processId, contextId, streamId, flag);
CREATE TEMP TABLE CUDA_CALLCHAINS (id, stackDepth, symbol, module, unresolved);
CREATE TEMP TABLE NVTX_EVENTS (start NOT NULL, end NOT NULL, eventType NOT NULL, globalTid NOT NULL, text, textId);
CREATE TEMP TABLE CUPTI_ACTIVITY_KIND_RUNTIME (
  start NOT NULL, end NOT NULL, globalTid NOT NULL, correlationId NOT NULL, nameId NOT NULL, callchainId);
CREATE TEMP TABLE CUPTI_ACTIVITY_KIND_KERNEL (
  start NOT NULL, end NOT NULL, globalPid NOT NULL, deviceId NOT NULL, contextId NOT NULL, streamId NOT NULL,
  correlationId, demangledName NOT NULL, mangledName, gridX, gridY, gridZ, blockX, blockY, blockZ);
CREATE TEMP TABLE CUPTI_ACTIVITY_KIND_MEMCPY (
  start NOT NULL, end NOT NULL, globalPid NOT NULL, deviceId NOT NULL, contextId NOT NULL, streamId NOT NULL,
  correlationId, bytes NOT NULL, copyKind NOT NULL, srcDeviceId, dstDeviceId, migrationCause, virtualAddress);
CREATE TEMP TABLE CUPTI_ACTIVITY_KIND_MEMSET (
  start NOT NULL, end NOT NULL, globalPid NOT NULL, deviceId NOT NULL, contextId NOT NULL, streamId NOT NULL,
  correlationId, bytes NOT NULL);
CREATE TEMP TABLE CUPTI_ACTIVITY_KIND_GRAPH_TRACE (
  start NOT NULL, end NOT NULL, globalPid NOT NULL, deviceId NOT NULL, contextId NOT NULL, streamId NOT NULL,
  correlationId);
CREATE TEMP TABLE CUPTI_ACTIVITY_KIND_SYNCHRONIZATION (globalPid, contextId, streamId, correlationId);
CREATE TEMP TABLE CUDA_GPU_MEMORY_USAGE_EVENTS (
  start NOT NULL, globalPid NOT NULL, deviceId, address NOT NULL, bytes NOT NULL, memKind NOT NULL,
  memoryOperationType NOT NULL, name, correlationId);
CREATE TEMP TABLE CUDA_UM_CPU_PAGE_FAULT_EVENTS (
  start NOT NULL, globalPid NOT NULL, address NOT NULL, CpuInstruction, module, unresolvedFaultPc, sourceFile,
  sourceLine);
CREATE TEMP TABLE CUDA_UM_GPU_PAGE_FAULT_EVENTS (
  start NOT NULL, end NOT NULL, globalPid NOT NULL, deviceId NOT NULL, address NOT NULL,
  numberOfPageFaults NOT NULL, faultAccessType);
