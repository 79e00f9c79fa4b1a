-- The costliest buffers, and those that a finding or a crash on the page names. It goes on from a WITH of `members`.
, pools AS MATERIALIZED (SELECT id, buffer_id FROM members WHERE id IN (SELECT parent_id FROM allocations))
SELECT *, (SELECT buffer_id FROM pools WHERE pools.id = parent_id) AS pool_id FROM (
  SELECT buffer_id AS id, name, file, line, printf('0x%x', address) AS hex, count(*) AS allocations,
         avg(bytes) AS bytes, largest, iif(count(free_ns) = count(*), max(free_ns), NULL) AS free_ns,
         max(id IN (SELECT id FROM pools)) AS is_pool, min(parent_id) AS parent_id,
         count(DISTINCT parent_id) AS pools, sum(paging_ns) AS paging_ns, sum(gpu_faults) AS gpu_faults,
         sum(cpu_faults) AS cpu_faults, sum(migrated_bytes) AS migrated_bytes,
         max(id IN (SELECT allocation_id FROM findings WHERE id <= 30 UNION
                    SELECT allocation_id FROM crashes WHERE id <= 10)) AS is_named,
         row_number() OVER (ORDER BY sum(paging_ns) DESC, sum(migrated_bytes) DESC, min(position)) AS position
  FROM members GROUP BY buffer_id)
WHERE position <= 1000 OR is_named ORDER BY position
