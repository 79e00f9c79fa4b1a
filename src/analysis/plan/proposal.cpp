#include "analysis/plan/proposal.hpp"

#include <fmt/core.h>

#include <set>
#include <utility>

#include "analysis/clues/source_text.hpp"
#include "analysis/files.hpp"
#include "record/plan_outcome.hpp"
#include "store/phrases.hpp"

namespace uvmprof::analysis {
namespace {

using record::HintAction;
using record::Plan;
using Needs = std::vector<const Need*>;

// Each piece of advice takes runs of its own.
constexpr size_t kMostAdvice = 3;
// Every hint of a site is looked at on each of its calls.
constexpr size_t kMostHints = 512;

// One group for each site and action, and one for groups whose moments overlap, since no clock could tell
// them apart.
std::vector<Needs> group_needs(const std::vector<Need>& needs) {
  std::map<std::pair<const CallPlace*, HintAction>, size_t> indices;
  std::vector<size_t> leaders;
  const auto leader_of = [&](const Need& need) {
    const auto [entry, is_new] = indices.try_emplace({need.trigger->place, need.action}, leaders.size());
    if (is_new) leaders.push_back(entry->second);
    size_t leader = entry->second;
    while (leaders[leader] != leader) leader = leaders[leader];
    return leader;
  };
  Needs prefetches;
  for (const Need& need : needs) {
    leader_of(need);
    if (!is_advice(need.action)) prefetches.push_back(&need);
  }
  std::ranges::sort(prefetches, {}, [](const Need* need) { return need->moments.low; });
  const Need* longest = nullptr;
  for (const Need* need : prefetches) {
    if (longest != nullptr && need->moments.low < longest->moments.high) {
      const auto [first, second] = std::minmax({leader_of(*need), leader_of(*longest)});
      leaders[second] = first;
    }
    if (longest == nullptr || need->moments.high > longest->moments.high) longest = need;
  }
  std::vector<Needs> groups(leaders.size());
  for (const Need& need : needs) groups[leader_of(need)].push_back(&need);
  std::erase(groups, Needs());
  return groups;
}

// Names the sites and buffers that hints refer to.
class Places {
 public:
  Places(store::Catalog& catalog, const Itinerary& itinerary, Plan& plan)
      : catalog_(catalog), itinerary_(itinerary), plan_(plan) {}

  size_t site(const Step& step) {
    const auto [entry, is_new] = sites_.try_emplace(step.place, plan_.sites.size());
    if (is_new) {
      const std::string& text = catalog_.site(step.line.site_id).source_text;
      plan_.sites.push_back(
          {.name = fmt::format("s{}", plan_.sites.size() + 1),
           .kind = step.place->kind,
           .module = step.place->module,
           .offset = step.place->offset,
           .calls = itinerary_.calls.at(*step.place),
           .comment = store::place_text(catalog_, step.line.site_id) + (text.empty() ? "" : ": " + text)});
    }
    return entry->second;
  }

  // Allocations of one size that follow each other at one site are one buffer, so that a loop needs one hint.
  // They are added in the order that they were made.
  void add_buffer(int64_t allocation_id) {
    const store::Allocation& allocation = catalog_.allocation(allocation_id);
    const Step& step = itinerary_.allocations.at(allocation_id);
    std::vector<int64_t>& latest = latest_[{step.place, allocation.bytes}];
    const auto ended = std::ranges::find_if(
        latest, [&](int64_t id) { return catalog_.allocation(id).ended_by(allocation.alloc_ns); });
    if (ended != latest.end()) {
      buffers_[allocation_id] = buffers_.at(std::exchange(*ended, allocation_id));
    } else if (plan_.buffers.size() < kMostHints) {
      latest.push_back(allocation_id);
      buffers_[allocation_id] = plan_.buffers.size();
      std::string name = is_plain_expression(allocation.name) ? allocation.name : "buffer";
      if (const int uses = ++names_[name]; uses > 1) name += fmt::format("#{}", uses);
      plan_.buffers.push_back({.name = name, .site = site(step), .bytes = allocation.bytes});
    } else {
      return;
    }
    plan_.buffers[buffers_[allocation_id]].calls.add(step.number);
  }

  // Needs past the plan's limits are taken out.
  std::vector<Plan::Hint> hints_for(Needs& needs) {
    std::vector<Plan::Hint> hints;
    std::map<std::tuple<HintAction, size_t, const CallPlace*, int64_t, int64_t>, size_t> known;
    std::erase_if(needs, [&](const Need* need) {
      const auto buffer = buffers_.find(need->allocation_id);
      if (buffer == buffers_.end()) return true;
      const int64_t start = catalog_.allocation(need->allocation_id).address;
      const auto key = [&](const Range& range) {
        return std::tuple(need->action, buffer->second, need->trigger->place, range.low - start,
                          range.size());
      };
      const auto is_known = [&](const Range& range) { return known.contains(key(range)); };
      if (hints_made_ >= kMostHints && !std::ranges::all_of(need->ranges, is_known)) return true;
      for (const Range& range : need->ranges) {
        if (known.try_emplace(key(range), hints.size()).second) {
          hints.push_back(
              {need->action, buffer->second, range.low - start, range.size(), site(*need->trigger)});
          ++hints_made_;
        }
        hints[known[key(range)]].calls.add(need->trigger->number);
      }
      return false;
    });
    return hints;
  }

 private:
  store::Catalog& catalog_;
  const Itinerary& itinerary_;
  Plan& plan_;
  std::map<const CallPlace*, size_t> sites_;
  std::map<int64_t, size_t> buffers_;  // by allocation
  std::map<std::pair<const CallPlace*, int64_t>, std::vector<int64_t>>
      latest_;  // each buffer's last allocation
  std::map<std::string, int> names_;
  size_t hints_made_ = 0;
};

// "prefetch `x` and `y` to the GPU"
std::string summary_of(store::Catalog& catalog, const Needs& needs) {
  std::map<std::string, std::vector<std::string>> names;
  for (const Need* need : needs) {
    constexpr std::array kPhrases{"prefetch {} to the GPU",       "prefetch {} back to the host",
                                  "prefetch {} back to the host", "mark {} as read mostly",
                                  "keep {} on the host",          "let the GPU use {} wherever it is"};
    std::vector<std::string>& list = names[kPhrases[static_cast<size_t>(need->action)]];
    const std::string name = store::buffer_name(catalog, need->allocation_id);
    if (std::ranges::find(list, name) == list.end()) list.push_back(name);
  }
  std::string summary;
  for (const auto& [phrase, list] : names) {
    summary += (summary.empty() ? "" : "; ") + fmt::format(fmt::runtime(phrase), store::listed(list));
  }
  return summary;
}

}  // namespace

Plan Proposal::plan_with(std::span<const size_t> chosen) const {
  Plan plan = places;
  for (const size_t fix : chosen) std::ranges::copy(fixes[fix].hints, std::back_inserter(plan.hints));
  return plan;
}

Proposal propose(const store::Database& database) {
  const std::optional<int64_t> process_id = database.integer(analysis_file("plan/busiest_process.sql"));
  if (!process_id) return {};
  store::Catalog catalog(database);
  const Itinerary itinerary(catalog, *process_id);
  std::vector<Need> needs = find_needs(catalog, *process_id, itinerary);
  Proposal proposal{.launches = std::ssize(itinerary.launches)};
  Places places(catalog, itinerary, proposal.places);

  std::set<std::pair<int64_t, int64_t>> allocations;
  for (Need& need : needs) {
    allocations.emplace(itinerary.allocations.at(need.allocation_id).time_ns, need.allocation_id);
    if (!itinerary.has_one_order || record::moment_of_launch(proposal.launches + 1) >= record::kMostMoments)
      need.moments = kWholeRun;
  }
  for (const auto& [time_ns, id] : allocations) places.add_buffer(id);

  size_t advice = 0;
  for (Needs& group : group_needs(needs)) {
    Fix fix{.is_advice = is_advice(group.front()->action)};
    if (fix.is_advice && ++advice > kMostAdvice) continue;
    fix.hints = places.hints_for(group);
    if (group.empty()) continue;
    for (const Need* need : group) fix.stretches.push_back(need->moments);
    fix.stretches = merged(std::move(fix.stretches), 0);
    fix.summary = summary_of(catalog, group);
    fix.edits = edits_for(catalog, itinerary, group);
    proposal.fixes.push_back(std::move(fix));
  }
  return proposal;
}

Plan pruned(const Plan& plan) {
  Plan kept;
  std::map<size_t, size_t> sites;
  std::map<size_t, size_t> buffers;
  const auto keep = [](auto& to, std::map<size_t, size_t>& indices, size_t index, auto entry) {
    if (indices.try_emplace(index, to.size()).second) to.push_back(std::move(entry));
    return indices[index];
  };
  for (Plan::Hint hint : plan.hints) {
    Plan::Buffer buffer = plan.buffers[hint.buffer];
    buffer.site = keep(kept.sites, sites, buffer.site, plan.sites[buffer.site]);
    hint.buffer = keep(kept.buffers, buffers, hint.buffer, buffer);
    hint.site = keep(kept.sites, sites, hint.site, plan.sites[hint.site]);
    kept.hints.push_back(std::move(hint));
  }
  return kept;
}

}  // namespace uvmprof::analysis
