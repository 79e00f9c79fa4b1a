-- What differs between two runs or GPUs, by site?
-- One row for each site, run and GPU. extra_bytes is what it moved beyond the site's quietest row.
-- Give several profiles to compare their runs.
WITH traffic AS MATERIALIZED (SELECT * FROM totals WHERE grouping = 'device_site'),
figures AS (
  SELECT s.place, min(s.name) AS name, p.run_id, d.ordinal AS gpu,
         sum(coalesce(t.gpu_faults, iif(s.complete, 0, NULL))) AS gpu_faults,
         sum(coalesce(t.migrated_bytes, iif(s.complete, 0, NULL))) AS migrated_bytes
  FROM totals s
  JOIN processes p ON p.id = s.process_id
  JOIN devices d ON d.process_id = s.process_id
  LEFT JOIN traffic t ON t.device_id = d.id AND t.site_id = s.site_id
  WHERE s.grouping = 'site' AND s.attribution = 'linked'
  GROUP BY s.place, p.run_id, d.ordinal)
SELECT *, migrated_bytes - min(migrated_bytes) OVER site AS extra_bytes
FROM figures WINDOW site AS (PARTITION BY place)
ORDER BY max(migrated_bytes) OVER site - min(migrated_bytes) OVER site DESC, place, run_id, gpu;
