SELECT * FROM (SELECT 1 AS fatal, verdict AS kind, time_ns, allocation_id, launch_id, file, line, message, fix,
                      sanitizer_command
               FROM crashes ORDER BY id LIMIT 10)
UNION ALL
SELECT * FROM (SELECT 0, kind, time_ns, allocation_id, launch_id, file, line, message, fix, NULL
               FROM warnings ORDER BY id LIMIT 10)
