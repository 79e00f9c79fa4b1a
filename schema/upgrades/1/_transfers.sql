-- Format 1 stored neither costs nor what came back. Costs follow the linker's rule. Bytes count as returned as far
-- as they lie among the addresses that had left a GPU before, and no more than had left. They return
-- for the first time as far as no earlier group brought as many back.
WITH groups AS (
  SELECT 2 * id AS id, process_id, processor || '_fault' AS initiator, allocation_link = 'sampled' AS is_sampled,
         allocation_id, launch_id, candidate_set_id, range_id, unsynchronized_launch_id, first_ns, last_ns, low_address,
         high_address + (SELECT page_bytes FROM old._processes p WHERE p.id = process_id) AS high_address, faults,
         entries, writes, pages, coalesce(batches, 0) AS batches, service_ns, 0 AS migrations, 0 AS bytes,
         0 AS speculated_bytes, 0 AS refetched_bytes, 0 AS copy_ns, first_fault_id, last_fault_id,
         NULL AS first_migration_id, NULL AS last_migration_id, 0 AS arrives, 0 AS leaves
  FROM old._fault_groups
  UNION ALL
  SELECT 2 * id + 1, process_id, trigger, 0, allocation_id, launch_id, NULL, range_id, NULL, first_ns, last_ns,
         low_address, high_address, 0, 0, 0, 0, 0, NULL, migrations, bytes, iif(cause = 'speculation', bytes, 0),
         refetched_bytes, copy_ns, NULL, NULL, first_migration_id, last_migration_id, direction GLOB '*_to_device',
         direction GLOB 'device_*' AND cause != 'eviction'
  FROM old._migration_groups),
summed AS (
  SELECT *, max(service_ns NOT NULL AND NOT is_sampled) OVER (PARTITION BY process_id, initiator) AS is_timed,
         total(service_ns * is_sampled) OVER launch AS sampled_ns, total(bytes) OVER launch AS launch_bytes,
         min(high_address, max(iif(leaves, high_address, NULL)) OVER earlier)
           - max(low_address, min(iif(leaves, low_address, NULL)) OVER earlier) AS overlap,
         sum(bytes * leaves) OVER earlier AS left_bytes
  FROM groups
  WINDOW launch AS (PARTITION BY process_id, initiator, launch_id),
         earlier AS (PARTITION BY allocation_id ORDER BY iif(arrives, last_ns, first_ns)
                     ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)),
returned AS (
  SELECT *, iif(arrives AND overlap > 0 AND allocation_id NOT NULL, min(bytes - refetched_bytes, overlap, left_bytes), 0)
              AS returned_bytes
  FROM summed)
SELECT *, id AS shape_id,
       max(0, min(returned_bytes, high_address - low_address) - coalesce(max(min(returned_bytes, high_address - low_address)) OVER (
         PARTITION BY allocation_id ORDER BY last_ns ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING), 0)) AS first_returned_bytes,
       CASE WHEN service_ns NOT NULL THEN iif(is_sampled AND launch_bytes > 0, 0, service_ns)
            WHEN initiator = 'prefetch_call' THEN copy_ns
            WHEN initiator IS NULL OR is_timed OR bytes = 0 THEN 0
            ELSE max(copy_ns, CAST(sampled_ns * bytes / launch_bytes AS INTEGER)) END AS cost_ns
FROM returned
