-- What moves more than twice its own size?
-- Going to the GPU once and coming back once is twice, so these allocations made more trips than that.
SELECT allocation_id, name, place, allocated_bytes AS bytes, migrated_bytes,
       round(1.0 * migrated_bytes / allocated_bytes, 1) AS times, paging_ns
FROM totals WHERE grouping = 'allocation' AND migrated_bytes > 2 * allocated_bytes
ORDER BY position;
