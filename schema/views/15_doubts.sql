-- How much of each kind of event a process's recording holds.
CREATE VIEW coverage AS SELECT
  process_id,  -- The process.
  event_kind,  -- cpu_fault, gpu_fault, migration, thrashing, throttling, remote_map, fatal_fault, launch, launch_time or allocation.
  state,       -- complete (proved), windowed (proved inside the windows only), lossy (some are missing), unknown (the source cannot tell) or not_recorded.
  lost         -- How many are missing; NULL if that is not known.
FROM _coverage;

-- A stretch of time in which paging was recorded. A process that was recorded throughout has no row.
CREATE VIEW windows AS SELECT
  process_id,  -- The process.
  start_ns,    -- When the window opened.
  end_ns       -- When it closed, or the process ended.
FROM _windows;

-- Each kind of doubt, with its effect, what it counts and its remedy.
CREATE VIEW _doubt_kinds (kind, effect, description, remedy) AS VALUES
  ('lost_events', 'lost', 'events were lost',
   'Record again with room in TMPDIR and a free CPU core; `--detail faults` makes fewer events.'),
  ('lost_times', 'lost', 'launches have no times',
   'Let the GPU finish before the program ends, and run no other CUDA profiler. A GPU crash always loses some.'),
  ('missing_bytes', 'lost', 'bytes that the driver counted have no migration event',
   'Let the GPU finish before the program ends. The view recordings has the driver''s totals.'),
  ('unreadable_records', 'lost', 'records of the journal could not be read',
   'Copy the journal again from where it was recorded.'),
  ('still_running', 'lost', 'processes were still running when the recording ended',
   'Let them end before the profile is written.'),
  ('unrecorded_process', 'lost', 'processes used CUDA and were not recorded',
   'Keep their environment and the journal in TMPDIR, or run uvmprof inside that step.'),
  ('unseen_process', 'unproven', 'processes may have used CUDA unseen',
   'Make the program wait for what it starts, or run uvmprof inside that step.'),
  ('unproven_events', 'unproven', 'events may be missing, as the source cannot prove otherwise',
   'Record with the driver''s queue (see `uvmprof doctor`), and let the program exit normally.'),
  ('window', 'window', 'processes were recorded for only part of their run',
   'Record without --delay, --duration and --profiler-api. To judge the windows alone, give check or diff --in-windows.'),
  ('size_cap', 'rows', 'events are in the totals but have no row',
   'Raise --max-size, or write the profile to a disk with more room.'),
  ('unlisted_allocations', 'rows', 'freed allocations are in the totals but have no row',
   'Record with `--detail full`.'),
  ('crashed_child', 'crash', 'forked children crashed',
   'A child of fork() cannot use its parent''s CUDA context or managed memory; start it with exec or spawn.'),
  ('unfinished_analysis', 'analysis', 'stages of the analysis did not finish',
   'The events are whole. To analyse them again: uvmprof merge FILE -o NEW'),
  ('unknown_call', 'links', 'CUDA calls are newer than this uvmprof', 'Install a newer uvmprof.'),
  ('nameless_work', 'links', 'kernels or copies ran with no recorded call, so their arguments and lines are not known',
   'The bodies of conditional graph nodes always do. For anything else, install a newer uvmprof.'),
  ('unnamed_copies', 'links', 'host copies came too fast to be given their lines',
   'Nothing is needed; their faults have the nearest known line.'),
  ('late_events', 'links', 'events arrived too late to be put in order', 'Record again with a free CPU core.'),
  ('untracked_pages', 'links', 'moves were past the terabyte whose pages are followed', 'Record a smaller run.'),
  ('crowded_gpu', 'links', 'faults had too many possible launches to list', 'Wait for the GPU more often.'),
  ('clocks_disagree', 'links', 'faults lay outside their launch''s times, so close calls are left ambiguous',
   'Nothing is needed; the links that are given hold.');

-- Every loss, cap, window and unseen process. A profile with no row here is whole.
CREATE VIEW doubts AS SELECT
  d.run_id,       -- The run; NULL if it concerns the whole file.
  d.process_id,   -- The process; NULL if it concerns the whole run.
  d.kind,         -- Its name, such as lost_events, window, size_cap or unrecorded_process.
  k.effect,       -- lost, unproven or window (counts are lower bounds), rows (only totals are whole), links (they are less sure), crash or analysis.
  d.event_kind,   -- The one kind of event that it concerns, as in coverage; else NULL.
  d.count,        -- How many of what the description names; NULL if that is not known.
  k.description,  -- What happened.
  d.detail,       -- Which processes, calls or stages, where that is known.
  k.remedy        -- What to do about it.
FROM (
  SELECT run_id, process_id, kind, NULL AS event_kind, count, detail FROM _doubts
  UNION ALL
  SELECT p.run_id, p.id, CASE WHEN c.state != 'lossy' THEN 'unproven_events' WHEN c.event_kind = 'launch_time' THEN 'lost_times' ELSE 'lost_events' END,
         c.event_kind, nullif(c.lost, 0), NULL
  FROM _coverage c JOIN _processes p ON p.id = c.process_id
  WHERE c.state IN ('lossy', 'unknown') OR (c.state = 'not_recorded' AND c.asked_for)
  UNION ALL
  SELECT run_id, id, 'still_running', NULL, 1, 'pid ' || pid FROM _processes WHERE end_reason = 'running'
  UNION ALL
  SELECT run_id, id, 'size_cap', NULL, omitted_rows, NULL FROM _processes WHERE omitted_rows > 0
  UNION ALL
  SELECT run_id, id, 'unlisted_allocations', NULL, unlisted_allocations, NULL FROM _processes
  WHERE unlisted_allocations > 0) d
JOIN _doubt_kinds k USING (kind);

-- Whether a process's recording can be trusted, in one row.
CREATE VIEW recordings AS SELECT
  p.id AS process_id,  -- The process.
  p.source,            -- Where faults and migrations came from: driver, cupti or imported.
  p.source_note,       -- Why that source was taken, and anything that limited it.
  p.detail,            -- What was asked for: full, faults or crash.
  (SELECT CASE WHEN coalesce(max(state = 'not_recorded'), 1) THEN 'not_recorded' WHEN max(state = 'lossy') THEN 'lossy'
               WHEN max(state = 'unknown') THEN 'unknown' WHEN max(state = 'windowed') THEN 'windowed' ELSE 'complete' END
   FROM (SELECT state FROM _coverage WHERE process_id = p.id AND asked_for
         UNION ALL
         SELECT iif(effect = 'lost', 'lossy', 'unknown') FROM _doubts JOIN _doubt_kinds USING (kind)
         WHERE run_id = p.run_id AND process_id IS NULL AND effect IN ('lost', 'unproven')))
    AS completeness,   -- The worst coverage state among the kinds asked for; lossy or unknown if its run lacks a process.
  (SELECT CASE WHEN sum(lost) > 0 OR min(state = 'complete') THEN sum(lost) END
   FROM _coverage WHERE process_id = p.id AND asked_for)
    AS lost_events,    -- Events known to be missing; NULL if some may be and none was counted.
  p.omitted_rows,      -- Faults and migrations that are in the totals but, past the size cap, have no row.
  p.bytes_to_device,   -- The driver's own count of bytes migrated from the host to a GPU, in or out of a window.
  p.bytes_to_host      -- The same, from a GPU to the host. Both are NULL without the driver's queue.
FROM _processes p;
