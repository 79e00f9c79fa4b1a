-- Why a profile cannot pass, whatever the rules: 1 for a program that failed, 0 for a profile that cannot be
-- trusted, then a sentence. The view doubts has the other reasons.
SELECT 1, 'The command ' || iif(signal NOT NULL, 'was ended by signal ' || signal, 'exited with code ' || exit_code) || '.'
FROM _runs WHERE exit_code != 0 OR signal NOT NULL
UNION
SELECT 1, 'Process ' || p.pid ||
          iif(p.signal NOT NULL, ' was ended by signal ' || p.signal, ' exited with code ' || p.exit_code) || '.'
FROM _processes p JOIN _runs r ON r.id = p.run_id
WHERE (p.exit_code != 0 OR p.signal NOT NULL) AND coalesce(r.exit_code, 0) = 0 AND r.signal IS NULL
UNION
SELECT 1, 'Process ' || p.pid || ' had a bad memory access; `uvmprof explain` has the cause.'
FROM _processes p
WHERE p.id IN (SELECT process_id FROM _fatal_faults UNION SELECT process_id FROM _crashes WHERE verdict != 'out_of_memory')
UNION
SELECT 0, 'The profile is empty: ' || iif(count(*) = 1, 'a run', count(*) || ' runs') ||
          ' had no managed allocation, fault or migration.'
FROM _runs
WHERE id NOT IN (SELECT p.run_id FROM _measures m JOIN _processes p ON p.id = m.process_id
                 WHERE subject = 'total' AND (allocations > 0 OR cpu_faults > 0 OR gpu_entries > 0 OR migrations > 0))
HAVING count(*) > 0
UNION
SELECT 0, 'The profile is empty: it has no run.' WHERE NOT EXISTS (SELECT 1 FROM _runs)
ORDER BY 1 DESC, 2 LIMIT 20;
