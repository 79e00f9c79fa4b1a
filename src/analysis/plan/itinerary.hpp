// The calls of one recorded process that a hint can be tied to, numbered as the collector will number them.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "record/plan.hpp"
#include "store/catalog.hpp"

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
  int64_t site_id = 0;
  int64_t number = 0;  // from 1
};

struct Step {
  int64_t id = 0;  // of the allocation, or the call's first launch
  int64_t time_ns = 0;
  int64_t stream_id = 0;
  const CallPlace* place = nullptr;
  int64_t number = 0;  // among the calls at that place, from 1
  LineCall line;
  bool is_graph = false;
};

struct Wait {
  int64_t call_ns = 0;
  int64_t return_ns = 0;
  int64_t stream_id = 0;  // 0 for all
  LineCall line;

  bool covers(const Step& launch) const { return stream_id == 0 || stream_id == launch.stream_id; }
};

class Itinerary {
 public:
  Itinerary(store::Catalog& catalog, int64_t process_id);
  Itinerary(const Itinerary&) = delete;
  Itinerary& operator=(const Itinerary&) = delete;

  // Launches count from 1, and 0 is none.
  const Step& launch(int64_t number) const { return launches.at(number - 1); }
  int64_t launches_before(int64_t time_ns) const;
  int64_t number_of_launch(int64_t launch_id) const;
  // The last launch that a wait which had returned by then was a wait for.
  int64_t last_awaited(int64_t time_ns) const;
  // The first that covers the launch; null if none does.
  const Wait* wait_for(int64_t launch_number) const;
  int64_t waits_between(int64_t from_ns, int64_t to_ns) const;

  std::vector<Step> launches;
  std::map<int64_t, Step> allocations;  // by id; those of cuMemAllocManaged
  std::vector<Wait> waits;              // in the order that they returned
  std::map<CallPlace, int64_t> calls;
  std::map<int64_t, int64_t> launches_on_line, allocations_on_line, waits_on_line;  // by site
  std::set<int64_t> lines_with_siblings;  // sites whose allocations live side by side, so that their variable
                                          // names no single one
  bool has_one_order = true;              // false if several threads or processes launch

 private:
  void read_launches(int64_t process_id);
  void read_waits(int64_t process_id);
  void number(Step& step, record::SiteKind kind, int64_t stack_id);

  store::Catalog& catalog_;
  std::map<int64_t, CallPlace> places_;          // by stack
  std::map<int64_t, int64_t> graph_node_calls_;  // from the id of each node after a call's first
};

}  // namespace uvmprof::analysis
