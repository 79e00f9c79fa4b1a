SELECT file, line, unsynchronized_launch_id, count(*) AS faults
FROM faults WHERE unsynchronized_launch_id IS NOT NULL
AND (allocation_id IN (?) OR allocation_link = 'ambiguous') GROUP BY 1, 2, 3;
