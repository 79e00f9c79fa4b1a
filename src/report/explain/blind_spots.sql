-- What limits the diagnosis of any process.
SELECT max(event_kind = 'migration' AND state = 'not_recorded') AS no_migrations,
       max(event_kind = 'gpu_fault' AND state = 'not_recorded') AS no_faults,
       (SELECT max(source = 'imported') FROM recordings) AS is_imported
FROM coverage;
