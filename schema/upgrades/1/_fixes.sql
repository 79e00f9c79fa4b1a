-- Format 1 kept a fix only as code. Its advice, which `try` needs, is read from that.
SELECT id AS finding_id, 1 AS step, allocation_id,
       CASE WHEN fix GLOB '*cudaMemAdviseSetReadMostly*' THEN 'set_read_mostly'
            WHEN fix GLOB '*cudaMemAdviseSetPreferredLocation*' THEN 'keep_on_host' ELSE 'set_accessed_by' END AS action
FROM old._findings WHERE fix GLOB '*cudaMemAdviseSet*'
