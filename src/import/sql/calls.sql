-- The API calls that launches, waits and allocations refer to. Of nested calls, the first listed stands.
CREATE TEMP TABLE in_calls (pid INTEGER, correlation INTEGER, start, end, thread, api, stack,
                            PRIMARY KEY (pid, correlation)) WITHOUT ROWID;
