-- Built once the tables are full. Faults and migrations have none: their transfers hold id ranges.
CREATE INDEX IF NOT EXISTS _coverage_by_process ON _coverage (process_id, event_kind);
CREATE INDEX IF NOT EXISTS _candidates_by_set ON _candidates (candidate_set_id);
CREATE INDEX IF NOT EXISTS _doubts_by_run ON _doubts (run_id, process_id);
