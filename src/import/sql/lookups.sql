-- The API calls that launches, waits and allocations refer to. Of nested calls, the first listed stands.
CREATE TEMP TABLE in_calls (pid INTEGER, correlation INTEGER, start, end, thread, api, stack,
                            PRIMARY KEY (pid, correlation)) WITHOUT ROWID;

-- A program may make a stream for each of its tasks.
CREATE TEMP TABLE in_streams (pid INTEGER, context INTEGER, stream INTEGER, flag,
                              PRIMARY KEY (pid, context, stream)) WITHOUT ROWID;
