-- Derived by conclude(), never copied: each process's figures, for diff, check and site_spread. They are kept
-- by what a subject is called rather than by id, because that is how runs are matched. The subject is total,
-- allocation, kernel or host_line. A row with no name or place holds what has no such owner.
CREATE TABLE _measures (
  process_id INTEGER REFERENCES _processes, subject TEXT, name TEXT, file TEXT, line INTEGER, function TEXT,
  source_text TEXT, size_mib INTEGER,
  migrated_bytes INTEGER, to_device_bytes INTEGER, to_host_bytes INTEGER, fault_moved_bytes INTEGER,
  migrations INTEGER, cpu_faults INTEGER, gpu_faults INTEGER, gpu_entries INTEGER, batches INTEGER, pages INTEGER,
  faulted_bytes INTEGER, fault_time INTEGER, copy_time INTEGER, kernel_time INTEGER, launches INTEGER,
  allocations INTEGER, allocated_bytes INTEGER, paging_time INTEGER);
