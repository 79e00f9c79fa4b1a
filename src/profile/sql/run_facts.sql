-- What a comparison shows or weighs besides the figures: one row for each value of each fact.
WITH working AS (SELECT * FROM _processes WHERE id IN (SELECT process_id FROM _measures WHERE subject = 'total')),
gpus AS (SELECT * FROM _devices WHERE id IN (SELECT device_id FROM _contexts) OR NOT EXISTS (SELECT 1 FROM _contexts)),
facts (name, value) AS (
  SELECT 'gpu', name FROM gpus
  UNION SELECT 'compute_capability', compute_capability FROM gpus
  UNION SELECT 'gpu_memory', printf('%.1f GiB', memory_bytes / 1073741824.0) FROM gpus WHERE memory_bytes > 0
  UNION SELECT 'link', link_speed || ' x' || link_width FROM gpus
  UNION SELECT 'demand_paging', CASE demand_paging WHEN 0 THEN 'no' WHEN 1 THEN 'yes' END FROM gpus
  UNION SELECT 'system_memory', nullif(system_memory, 'unknown') FROM gpus
  UNION SELECT 'page_size', (page_bytes / 1024) || ' KiB' FROM working
  UNION SELECT 'driver', driver_version FROM working
  UNION SELECT 'cuda', cuda_version FROM working
  UNION SELECT 'source', source FROM working
  UNION SELECT 'detail', detail FROM working
  UNION SELECT 'tool', tool FROM _runs
  UNION SELECT 'program', substr(executable, length(rtrim(executable, replace(executable, '/', ''))) + 1) FROM working
  UNION SELECT 'failed', 'yes' FROM _runs WHERE exit_code != 0 OR signal NOT NULL
  UNION SELECT name, value FROM _driver_parameters
    WHERE name IN ('uvm_perf_fault_batch_count', 'uvm_perf_fault_replay_policy', 'uvm_perf_prefetch_enable',
                   'uvm_perf_prefetch_threshold', 'uvm_perf_thrashing_enable', 'uvm_perf_thrashing_threshold'))
SELECT name, value FROM facts WHERE value != '' ORDER BY name, value;
