-- One CPU fault, or one page that faulted in one GPU service batch. From the cupti source a GPU row is a whole batch.
CREATE VIEW faults AS SELECT
  f.id,               -- Unique in this file, and in time order within a process.
  g.process_id,       -- The process.
  f.time_ns,          -- When the driver began to handle it.
  g.processor,        -- cpu or gpu.
  g.device_id,        -- The GPU that faulted.
  g.client,           -- What on the GPU faulted: kernel, copy_engine or unknown.
  f.address,          -- The page.
  CASE f.access WHEN 1 THEN 'read' WHEN 2 THEN 'write' WHEN 3 THEN 'atomic' WHEN 4 THEN 'prefetch' ELSE 'unknown' END
    AS access,        -- read, write, atomic, prefetch or unknown; the strongest among its entries.
  f.count,            -- Hardware entries merged into this row.
  f.batch_id,         -- The GPU service batch.
  f.service_ns,       -- Its share of the batch's time; for the CPU, the time until its data arrived. NULL if unknown.
  g.allocation_id,    -- The innermost allocation on the page.
  g.allocation_link,  -- How that is known: exact, inferred, ambiguous, sampled, none or not_recorded.
  g.launch_id,        -- The launch that faulted; for the CPU, the one that last took the page from the host.
  g.launch_link,      -- How that is known, in the same words.
  g.stream_id,        -- That launch's stream.
  g.stream_link,      -- How that is known, in the same words.
  g.thread_id,        -- The CPU thread that faulted.
  s.file,             -- The source file of a CPU fault, in the user's own code.
  s.line,             -- The line in that file.
  g.line_link,        -- exact, approximate (the nearest known place on that thread) or none.
  g.site_id,          -- That place, in sites.
  g.stack_id,         -- The faulting instruction's own frames, in frames.
  g.range_id,         -- The NVTX range of the launch, or of the CPU thread.
  g.first_touch,      -- 1 if the page had no contents anywhere yet; NULL if unknown.
  g.unsynchronized_launch_id  -- For a CPU fault, a kernel that the host had not yet waited for.
FROM _faults f
JOIN _fault_groups g ON g.id = f.group_id
LEFT JOIN _sites s ON s.id = g.site_id;

-- What a fault with an ambiguous link could belong to.
CREATE VIEW fault_candidates AS SELECT
  f.id AS fault_id,  -- The fault.
  c.allocation_id,   -- A possible allocation.
  c.launch_id        -- A possible launch.
FROM _faults f
JOIN _fault_groups g ON g.id = f.group_id
JOIN _candidates c ON c.candidate_set_id = g.candidate_set_id
WHERE NOT c.excluded AND 'ambiguous' IN (g.allocation_link, g.launch_link);

-- One pass of the driver over a GPU's fault buffer.
CREATE VIEW batches AS SELECT
  b.id,          -- Unique in this file.
  d.process_id,  -- The process.
  b.device_id,   -- The GPU.
  b.start_ns,    -- When the driver reached this process's first fault in it.
  b.end_ns,      -- When the accesses were replayed.
  b.faults,      -- Its rows in faults.
  b.entries      -- Its hardware entries.
FROM _batches b LEFT JOIN _devices d ON d.id = b.device_id;

-- One contiguous move of pages, split at the edges of allocations.
CREATE VIEW migrations AS SELECT
  m.id,              -- Unique in this file.
  g.process_id,      -- The process.
  m.start_ns,        -- When the driver began it.
  m.start_ns + m.duration_ns
    AS end_ns,       -- That time, plus how long its own bytes took to copy.
  g.direction,       -- host_to_device, device_to_host, device_to_device or host_to_host.
  g.from_device_id,  -- The GPU that it left.
  g.to_device_id,    -- The GPU that it went to.
  g.cause,           -- fault (the faulting pages), speculation (their neighbours), prefetch_call, eviction, access_counters or unknown.
  m.address,         -- Its first byte.
  m.bytes,           -- Its size.
  g.allocation_id,   -- The innermost allocation; NULL for bytes between allocations.
  m.fault_id,        -- The fault behind it.
  g.launch_id,       -- The prefetch behind it, or the launch of the fault behind it.
  g.launch_link,     -- How that is known: exact, inferred, ambiguous, none or not_recorded.
  g.stream_id,       -- That launch's stream.
  s.file,            -- The source file of the CPU fault or prefetch call behind it.
  s.line,            -- The line in that file.
  g.range_id         -- The NVTX range of that fault or call.
FROM _migrations m
JOIN _migration_groups g ON g.id = m.group_id
LEFT JOIN _sites s ON s.id = g.site_id;

-- Runs of pages that both the CPU and a GPU faulted on.
CREATE VIEW contested_pages AS SELECT
  allocation_id,  -- The allocation.
  address,        -- The first page.
  bytes           -- The run's size.
FROM _contested_pages;

-- What the driver did about pages that move too often.
CREATE VIEW paging_events AS SELECT
  id,            -- Unique in this file.
  process_id,    -- The process.
  kind,          -- thrashing (detected), throttling (one side made to wait) or remote_map (accessed in place).
  start_ns,      -- When it happened or began.
  end_ns,        -- When a throttling ended.
  processor,     -- cpu or gpu: the side throttled, or given the mapping.
  device_id,     -- That GPU.
  cause,         -- Of a remote map: coherence, thrashing, policy, out_of_memory, eviction or unknown.
  address,       -- The first page.
  bytes,         -- The size of the range.
  allocation_id  -- The allocation, if the range holds just one.
FROM _paging_events;
