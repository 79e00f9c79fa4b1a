// The calls of one recorded process that a hint can be tied to, numbered as the collector will number them.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "profile/catalog.hpp"
#include "record/plan.hpp"

namespace uvmprof::analysis {

// An instruction that launches or allocates. The module is empty for one that stands for every such call,
// which is all that a script or a graph launch offers.
struct CallPlace {
  record::SiteKind kind{};
  std::string module;
  uint64_t offset = 0;
  auto operator<=>(const CallPlace&) const = default;  // NOLINT(modernize-use-nullptr)
};

// A call, as the source shows it. A compiler may make several instructions of one line.
struct LineCall {
  SiteId site_id;
  int64_t number = 0;  // from 1
};

struct Call {
  LaunchId launch_id;  // its first; none for an allocation
  int64_t time_ns = 0;
  StreamId stream_id;
  const CallPlace* place = nullptr;
  int64_t number = 0;  // among the calls at that place, from 1
  LineCall line;
  bool is_graph = false;
};

struct Wait {
  int64_t call_ns = 0;
  int64_t return_ns = 0;
  StreamId stream_id;  // none for all
  LineCall line;

  bool covers(const Call& launch) const { return !stream_id || stream_id == launch.stream_id; }
};

class CallSequence {
 public:
  CallSequence(profile::Catalog& catalog, ProcessId process_id);
  CallSequence(const CallSequence&) = delete;
  CallSequence& operator=(const CallSequence&) = delete;

  // Launches count from 1, and 0 is none.
  const Call& launch(int64_t number) const { return launches.at(number - 1); }
  int64_t launches_before(int64_t time_ns) const;
  int64_t number_of_launch(LaunchId launch_id) const;
  // The last launch that a wait which had returned by then was a wait for.
  int64_t last_awaited(int64_t time_ns) const;
  // The first that covers the launch; null if none does.
  const Wait* wait_for(int64_t launch_number) const;
  int64_t waits_between(int64_t from_ns, int64_t to_ns) const;

  std::vector<Call> launches;
  std::map<AllocationId, Call> allocations;  // those of cuMemAllocManaged
  std::vector<Wait> waits;                   // in the order that they returned
  std::map<CallPlace, int64_t> calls;
  std::map<SiteId, int64_t> launches_on_line, allocations_on_line, waits_on_line;
  // Where allocations live side by side, so that the variable names no single one.
  std::set<SiteId> lines_with_siblings;
  bool has_one_order = true;  // false if several threads or processes launch

 private:
  void read_launches(ProcessId process_id);
  void read_waits(ProcessId process_id);
  void number(Call& call, record::SiteKind kind, StackId stack_id);

  profile::Catalog& catalog_;
  std::map<StackId, CallPlace> places_;
  std::map<LaunchId, int64_t> graph_node_calls_;  // from the id of each node after a call's first
};

}  // namespace uvmprof::analysis
