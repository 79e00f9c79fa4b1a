SELECT a.*, n.name, api.name AS api
FROM _allocations a LEFT JOIN _names n ON n.id = a.name_id LEFT JOIN _names api ON api.id = a.api_id
WHERE a.id = ?1
