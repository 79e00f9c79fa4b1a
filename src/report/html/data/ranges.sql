-- The first range of each name stands for all of them.
SELECT min(id) AS id, name FROM ranges WHERE name NOT NULL GROUP BY name ORDER BY 1 LIMIT 300
