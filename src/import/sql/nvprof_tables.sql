-- What is read of an nvprof file. A missing table reads as empty and a missing column as NULL, unless it is
-- NOT NULL here.
CREATE TEMP TABLE StringTable (_id_ NOT NULL, value NOT NULL);
CREATE TEMP TABLE CUPTI_ACTIVITY_KIND_NAME (objectKind, name);
CREATE TEMP TABLE CUPTI_ACTIVITY_KIND_DEVICE (
  id, name, uuid, globalMemorySize, computeCapabilityMajor, computeCapabilityMinor);
CREATE TEMP TABLE CUPTI_ACTIVITY_KIND_STREAM (contextId, streamId, flag);
CREATE TEMP TABLE CUPTI_ACTIVITY_KIND_MARKER (id, flags, timestamp, objectId, name);
CREATE TEMP TABLE CUPTI_ACTIVITY_KIND_RUNTIME (start NOT NULL, end NOT NULL, processId, threadId, correlationId);
CREATE TEMP TABLE CUPTI_ACTIVITY_KIND_DRIVER (start NOT NULL, end NOT NULL, processId, threadId, correlationId);
CREATE TEMP TABLE CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL (
  start NOT NULL, end NOT NULL, deviceId NOT NULL, contextId NOT NULL, streamId NOT NULL, correlationId,
  name NOT NULL, gridX, gridY, gridZ, blockX, blockY, blockZ);
CREATE TEMP TABLE CUPTI_ACTIVITY_KIND_KERNEL (
  start NOT NULL, end NOT NULL, deviceId NOT NULL, contextId NOT NULL, streamId NOT NULL, correlationId,
  name NOT NULL, gridX, gridY, gridZ, blockX, blockY, blockZ);
CREATE TEMP TABLE CUPTI_ACTIVITY_KIND_MEMCPY (
  start NOT NULL, end NOT NULL, deviceId NOT NULL, contextId NOT NULL, streamId NOT NULL, correlationId,
  bytes NOT NULL, flags);
CREATE TEMP TABLE CUPTI_ACTIVITY_KIND_MEMCPY2 (
  start NOT NULL, end NOT NULL, deviceId NOT NULL, contextId NOT NULL, streamId NOT NULL, correlationId,
  bytes NOT NULL);
CREATE TEMP TABLE CUPTI_ACTIVITY_KIND_MEMSET (
  start NOT NULL, end NOT NULL, deviceId NOT NULL, contextId NOT NULL, streamId NOT NULL, correlationId,
  bytes NOT NULL);
CREATE TEMP TABLE CUPTI_ACTIVITY_KIND_SYNCHRONIZATION (type, contextId, streamId, correlationId);
CREATE TEMP TABLE CUPTI_ACTIVITY_KIND_MEMORY (memoryKind, address, bytes, start, end, deviceId, name);
CREATE TEMP TABLE CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER (
  counterKind NOT NULL, value NOT NULL, start NOT NULL, end NOT NULL, address NOT NULL, srcId, dstId, processId,
  flags);
