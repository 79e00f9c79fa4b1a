SELECT *, 2 * group_id AS transfer_id FROM old._faults
