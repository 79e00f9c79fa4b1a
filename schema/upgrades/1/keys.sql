-- The tables that only format 1 has, with the keys that a file must declare.
CREATE TABLE _fault_groups (id INTEGER PRIMARY KEY);
CREATE TABLE _migration_groups (id INTEGER PRIMARY KEY);
