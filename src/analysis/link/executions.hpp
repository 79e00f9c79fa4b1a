// The GPU side of launches, which arrives apart from the calls and is matched to them by correlation.
#pragma once

#include <bitset>
#include <map>
#include <optional>
#include <unordered_map>
#include <vector>

#include "record/records.hpp"

namespace uvmprof::analysis {

class Executions {
 public:
  // Call as each record arrives.
  void expect(const record::Launch& call);
  void add(const record::Execution& execution);

  // Whether nothing more is expected for this call.
  bool are_in(const record::Launch& call) const;

  // A call over several ranges is one Launch for each, and they share its executions.
  bool continues_a_call(const record::Launch& call) const;
  std::vector<record::Execution> take(const record::Launch& call);

  bool has_unclaimed() const { return !timed_.empty() || !untimed_.empty(); }

  // Work that had begun by then and has no call, as from an entry point that this build does not know.
  std::optional<record::Execution> take_nameless(int64_t time_ns);

  // The same, of work whose times were lost.
  std::optional<record::Execution> take_untimed_nameless();

  // Drops what ended long before `now_ns`, and so came after its call had been linked.
  void drop_late(int64_t now_ns);

 private:
  static constexpr uint32_t kCallsPerPage = 4096;

  struct Shared {
    uint32_t correlation;
    std::vector<record::Execution> executions;
  };

  using Unclaimed = std::multimap<int64_t, record::Execution>;  // by start

  bool was_called(uint32_t correlation) const;
  std::optional<record::Execution> take_from(Unclaimed& unclaimed, int64_t time_ns);

  std::unordered_map<uint32_t, std::bitset<kCallsPerPage>> called_;
  std::unordered_map<uint32_t, std::vector<record::Execution>> waiting_;
  // Their calls had not arrived when they did.
  Unclaimed timed_;
  Unclaimed untimed_;
  std::unordered_map<uint32_t, Shared> last_transfers_;  // by thread
  size_t next_sweep_ = 1 << 16;
};

}  // namespace uvmprof::analysis
