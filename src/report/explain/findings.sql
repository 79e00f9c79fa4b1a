-- The ?1 costliest findings, and the first that would be fatal on another platform.
SELECT * FROM findings
WHERE id <= ?1 OR id = (SELECT min(id) FROM findings WHERE kind = 'unsynchronized_host_access')
ORDER BY id;
