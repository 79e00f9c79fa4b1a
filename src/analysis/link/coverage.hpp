// How much of one process was recorded: each kind of event, the windows, and the driver's own byte counts.
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "profile/tables.hpp"
#include "record/records.hpp"

namespace uvmprof::analysis {

class Coverage {
 public:
  void define(const record::Recording& recording) { recording_ = recording; }
  void define(const record::CoverageReport& report);
  void define(const record::ByteCounters& counted);
  void add(const record::Window& window);
  // Something was recorded, so a window that closes later had been open.
  void note_activity() { was_open_at_first_ |= switches_.empty(); }
  void add(const record::Migration& migration) {
    migrated_.add(migration.from, migration.to, migration.bytes);
  }

  const record::Recording& recording() const { return recording_; }
  const std::optional<record::ByteCounters>& counted_bytes() const { return counted_; }
  bool records(record::EventKind kind) const { return (recording_.kinds & record::bit(kind)) != 0; }
  // Whether some of that kind are known to be missing, or all are.
  bool misses(record::EventKind kind) const;

  void lose_every_kind();

  // Holds the migrations to the driver's counters, adds what that and the windows leave in doubt, and writes
  // the rows.
  void write(profile::Tables& tables, ProcessId process, int64_t start_ns, int64_t end_ns,
             record::Doubts& doubts);

 private:
  void report_each(uint32_t kinds, record::Coverage state);
  void check_bytes(record::Doubts& doubts);
  // Returns how many.
  int64_t write_windows(profile::Tables& tables, ProcessId process, int64_t start_ns, int64_t end_ns) const;

  record::Recording recording_{};
  std::array<std::optional<record::CoverageReport>, record::kEventKinds> reports_;
  std::vector<record::Window> switches_;  // closing and opening in turn
  bool was_open_at_first_ = false;
  std::optional<record::ByteCounters> counted_;
  record::ByteCounters migrated_{};
};

}  // namespace uvmprof::analysis
