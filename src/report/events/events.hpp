// Every fault or migration with its links, at the speed of a plain table scan: the groups are held in
// memory rather than joined to each row.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "store/database.hpp"

namespace uvmprof::report {

enum class EventKind : uint8_t { cpu_fault, gpu_fault, to_device, to_host, sideways };
enum class Cause : uint8_t { unknown, fault, speculation, prefetch_call, eviction, access_counters };

inline constexpr std::array kCauseWords{"unknown",       "fault",    "speculation",
                                        "prefetch_call", "eviction", "access_counters"};

// An id is 0 where there is no link.
struct EventGroup {
  int64_t id;
  EventKind kind;
  int64_t process;
  int64_t allocation;
  int64_t launch;
  int64_t kernel;  // the id of the launch's name
  int64_t stream;
  int64_t device;
  int64_t host_site;
  int64_t thread;
  bool first_touch;
  Cause cause;
  int64_t first_ns;
  int64_t last_ns;
  int64_t first_event;
  int64_t last_event;
  int64_t events;
};

struct Event {
  size_t group;  // its position in groups()
  int64_t id;
  int64_t start_ns;
  int64_t address;
  int64_t duration_ns;  // of a migration
  int64_t bytes;        // of a migration
};

class Events {
 public:
  enum class Table { faults, migrations };

  Events(const store::Database& database, Table table, std::optional<int64_t> allocation = std::nullopt);

  const std::deque<EventGroup>& groups() const { return groups_; }

  // In id order.
  void for_each(const std::function<void(const Event&)>& visit) const;

 private:
  std::optional<size_t> position(int64_t group_id) const;

  const store::Database& database_;
  Table table_;
  std::deque<EventGroup> groups_;  // can be millions, which a vector would copy as it grew
};

struct Level {
  int64_t time_ns;
  int64_t value;
};

// Adds the changes of a quantity up into its level after each, in time order.
void accumulate(std::vector<Level>& changes);

// For each process, every change in its live managed bytes. Blocks of a pool add nothing.
std::map<int64_t, std::vector<Level>> managed_changes(const store::Database& database);

// Numbers in a file can be anything. Within these limits their sums and differences cannot overflow.
inline int64_t tamed(int64_t value) { return std::clamp<int64_t>(value, 0, int64_t{1} << 60); }

}  // namespace uvmprof::report
