// The things that a diagnosis speaks of, looked up by id. The id 0 stands for none and gives an empty value.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "store/database.hpp"

namespace uvmprof::store {

struct Process {
  int64_t id = 0;
  int64_t run_id = 0;
  int64_t pid = 0;
  std::optional<int64_t> rank;
  bool alone = false;   // the only process of its run
  std::string command;  // the one that starts it: its run's
  std::optional<int64_t> start_ns, end_ns, exit_code, signal;
  std::string end_reason;
  int64_t page_bytes = 0;
  std::string driver_version, cuda_version, source, detail;
};

struct Device {
  int64_t ordinal = 0;
  std::string name;
  int64_t memory_bytes = 0;
  bool lacks_demand_paging = false;
  bool reaches_host_memory = false;  // through HMM or ATS
};

struct Stream {
  int64_t cuda_id = 0;
  std::string kind;
};

struct Site {
  std::string function, file, module, source_text;
  int64_t line = 0;
  int64_t module_offset = 0;
};

struct Allocation {
  int64_t id = 0;
  int64_t process_id = 0;
  std::string kind, name, api;
  int64_t address = 0;
  int64_t bytes = 0;
  int64_t parent_id = 0;
  int64_t device_id = 0;
  int64_t site_id = 0;
  int64_t alloc_ns = 0;
  std::optional<int64_t> free_ns;
  std::string end_reason;
  int64_t free_site_id = 0;

  int64_t end() const { return address + bytes; }
  bool ended_by(int64_t time_ns) const { return free_ns && *free_ns <= time_ns; }
  bool was_reset() const { return end_reason == "context_destroyed"; }
};

struct Launch {
  int64_t id = 0;
  std::string kind, name, symbol;
  int64_t device_id = 0;
  int64_t stream_id = 0;
  int64_t site_id = 0;
  int64_t call_ns = 0;
  std::optional<int64_t> start_ns, end_ns, done_ns;
  bool rejected = false;
  std::array<int64_t, 3> grid{}, block{};
  int64_t address = 0;
  int64_t bytes = 0;
  bool arguments_known = false;
  int64_t argument_set_id = 0;
};

struct Argument {
  int64_t parameter = 0;  // from 0
  int64_t parameter_offset = 0;
  int64_t parameter_bytes = 0;
  int64_t address = 0;
  int64_t allocation_id = 0;
  bool dangling = false;

  bool is_inside_struct() const { return parameter_bytes > 8; }
};

// References stay valid as long as the catalog.
class Catalog {
 public:
  explicit Catalog(const Database& database) : database_(database) {}

  const Database& database() const { return database_; }

  const Process& process(int64_t id);
  const Device& device(int64_t id);
  const Stream& stream(int64_t id);
  const Site& site(int64_t id);
  const Allocation& allocation(int64_t id);
  const Launch& launch(int64_t id);
  const std::vector<Argument>& arguments(int64_t argument_set_id);

 private:
  template <typename Value>
  struct Shelf {
    std::optional<Statement> statement;
    std::unordered_map<int64_t, Value> values;
  };

  template <typename Value, typename Read>
  const Value& fetch(Shelf<Value>& shelf, int64_t id, const char* sql, Read read);

  const Database& database_;
  Shelf<Process> processes_;
  Shelf<Device> devices_;
  Shelf<Stream> streams_;
  Shelf<Site> sites_;
  Shelf<Allocation> allocations_;
  Shelf<Launch> launches_;
  Shelf<std::vector<Argument>> arguments_;
};

}  // namespace uvmprof::store
