// How far a profile can be believed. Every command asks here, and the view `doubts` has the rows.
#pragma once

#include <string>
#include <vector>

#include "store/rows.hpp"

namespace uvmprof::profile {

// From the worst to the mildest.
enum class Effect { analysis, crash, lost, unproven, window, rows, links };
constexpr auto words_of(Effect) {
  return std::array{"analysis", "crash", "lost", "unproven", "window", "rows", "links"};
}

// One kind of doubt, over all the processes that have it.
struct Doubt {
  std::string kind;
  Effect effect;
  std::string event_kind;  // empty if it is not about one
  int64_t count = 0;       // 0 if not known
  std::string description;
  std::string detail;
  std::string remedy;
  UVMPROF_COLUMNS(kind, effect, event_kind, count, description, detail, remedy)

  // "Events were lost: 12 (gpu_fault)."
  std::string sentence() const;
  std::string with_remedy() const { return sentence() + " " + remedy; }
};

class Trust {
 public:
  Trust() = default;
  explicit Trust(const store::Database& profile);

  // The worst first.
  const std::vector<Doubt>& doubts() const { return doubts_; }
  // The same, with one for each kind, whose detail lists its kinds of event.
  std::vector<Doubt> grouped() const;
  void add(Doubt doubt);

  // The user asks only about what happened inside the windows.
  void accept_windows();

  // Each gives the first that fits, or null.
  const Doubt* find(Effect effect) const;
  const Doubt* find(std::string_view kind) const;
  // Why a count of these kinds of event, which are separated by blanks, is only a lower bound.
  const Doubt* against_counting(std::string_view event_kinds) const;
  const Doubt* against_paging() const { return against_counting("cpu_fault gpu_fault migration"); }
  bool lacks_processes() const {
    return find("unrecorded_process") != nullptr || find("unseen_process") != nullptr;
  }

 private:
  std::vector<Doubt> doubts_;
};

}  // namespace uvmprof::profile
