-- What merge prints: the sites whose migrated bytes differ most among processes.
SELECT coalesce(name, function, 'up to ' || size_mib || ' MiB') AS allocation,
       file || coalesce(':' || line, '') AS place, processes, minimum AS minimum_bytes, median AS median_bytes,
       maximum AS maximum_bytes, coalesce('rank ' || outlier_rank, 'process ' || outlier_process_id) AS outlier
FROM site_spread WHERE metric = 'migrated_bytes' AND processes > 1 AND maximum > 0
ORDER BY maximum - minimum DESC, maximum DESC, allocation, place LIMIT 10;
