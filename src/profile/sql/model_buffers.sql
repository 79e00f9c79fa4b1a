SELECT id, process_id, parent_id, site_id, stack_id, name_id, address, bytes, cpu_pages + gpu_pages - both_pages AS pages,
       kind = 'managed' AS is_managed
FROM _allocations ORDER BY id
