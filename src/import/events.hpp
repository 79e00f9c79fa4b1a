// Turns one row of each view in sql/events.sql into records.
#pragma once

#include <fmt/core.h>

#include "base/error.hpp"
#include "import/process_records.hpp"
#include "record/clock.hpp"

namespace uvmprof::import {

using record::kLatestNs;

// One row, read from left to right after its time and pid.
class Event {
 public:
  Event(const store::Statement& row, int64_t time, int64_t origin_ns)
      : row_(row), origin_ns_(origin_ns), time_ns_(since_origin(time)) {}

  int64_t time_ns() const { return time_ns_; }
  int64_t pid() const { return row_.integer(1); }

  std::optional<int64_t> next_optional() { return row_.optional_integer(column_++); }
  std::string next_text() { return row_.text(column_++); }

  template <typename Value = int64_t>
  Value next() {
    return static_cast<Value>(row_.integer(column_++));
  }

  int64_t next_time() { return since_origin(next()); }

  template <typename Enum>
  Enum next_word() {
    return record::from_word<Enum>(next_text()).value();
  }

  // For the enumerations that uvmprof numbers as CUPTI does. In each, 0 is unknown.
  template <typename Enum>
  Enum next_code() {
    const auto code = next<uint64_t>();
    return static_cast<Enum>(code < record::kWords<Enum>.size() ? code : 0);
  }

  uint64_t next_size(int64_t most) {
    const int64_t size = next();
    if (size < 0 || size > most) throw Error(fmt::format("an event has the impossible size {}", size));
    return size;
  }

 private:
  // CUPTI gives 0 for a time that it lost, and so do records.
  int64_t since_origin(int64_t time) const {
    if (time < -kLatestNs || time >= kLatestNs)
      throw Error(fmt::format("an event has the impossible time {}", time));
    return time == 0 ? 0 : time - origin_ns_;
  }

  const store::Statement& row_;
  int64_t origin_ns_;
  int64_t time_ns_;
  int column_ = 2;
};

using EventAdder = void (*)(Event, ProcessRecords&);

void add_range(Event event, ProcessRecords& process);
void add_memory(Event event, ProcessRecords& process);
void add_launch(Event event, ProcessRecords& process);
void add_wait(Event event, ProcessRecords& process);
void add_cpu_fault(Event event, ProcessRecords& process);
void add_gpu_fault(Event event, ProcessRecords& process);
void add_migration(Event event, ProcessRecords& process);
void add_paging(Event event, ProcessRecords& process);

}  // namespace uvmprof::import
