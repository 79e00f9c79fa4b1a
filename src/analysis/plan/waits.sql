SELECT call_ns, return_ns, stream_id, site_id FROM _synchronizations WHERE process_id = ?1 ORDER BY return_ns
