-- Up to four faults before fault ?1 on the same page and two after it, among the ?2 rows on either side.
WITH this AS (SELECT id, address, process_id FROM faults WHERE id = ?1)
SELECT * FROM (SELECT * FROM faults
               WHERE id BETWEEN ?1 - ?2 AND ?1 - 1 AND (address, process_id) = (SELECT address, process_id FROM this)
               ORDER BY id DESC LIMIT 4)
UNION ALL
SELECT * FROM (SELECT * FROM faults
               WHERE id BETWEEN ?1 AND ?1 + ?2 AND (address, process_id) = (SELECT address, process_id FROM this)
               ORDER BY id LIMIT 3)
ORDER BY id;
