-- Up to four faults before fault ?1 and two after it, among the ?2 rows on either side, on page ?3 of process ?4.
WITH on_page AS NOT MATERIALIZED (SELECT * FROM faults WHERE address = ?3 AND process_id = ?4)
SELECT * FROM (SELECT * FROM on_page WHERE id BETWEEN ?1 - ?2 AND ?1 - 1 ORDER BY id DESC LIMIT 4)
UNION ALL
SELECT * FROM (SELECT * FROM on_page WHERE id BETWEEN ?1 AND ?1 + ?2 ORDER BY id LIMIT 3)
ORDER BY id;
