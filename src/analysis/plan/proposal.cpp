#include "analysis/plan/proposal.hpp"

#include <fmt/core.h>

#include <set>
#include <utility>

#include "analysis/files.hpp"
#include "record/plan_outcome.hpp"
#include "source_hints/source_text.hpp"
#include "wording/phrases.hpp"

namespace uvmprof::analysis {
namespace {

using record::HintAction;
using record::Plan;
using PlannedHints = std::vector<const PlannedHint*>;

// Each piece of advice takes runs of its own.
constexpr size_t kMostAdvice = 3;
// Every hint of a site is looked at on each of its calls.
constexpr size_t kMostHints = 512;

// One group for each site and action, and one for groups whose checkpoints overlap, since no clock could tell
// them apart.
std::vector<PlannedHints> group_hints(const std::vector<PlannedHint>& hints) {
  std::map<std::pair<const CallPlace*, HintAction>, size_t> indices;
  std::vector<size_t> leaders;
  const auto leader_of = [&](const PlannedHint& hint) {
    const auto [entry, is_new] = indices.try_emplace({hint.trigger->place, hint.action}, leaders.size());
    if (is_new) leaders.push_back(entry->second);
    size_t leader = entry->second;
    while (leaders[leader] != leader) leader = leaders[leader];
    return leader;
  };
  PlannedHints prefetches;
  for (const PlannedHint& hint : hints) {
    leader_of(hint);
    if (!is_advice(hint.action)) prefetches.push_back(&hint);
  }
  std::ranges::sort(prefetches, {}, [](const PlannedHint* hint) { return hint->checkpoints.low; });
  const PlannedHint* longest = nullptr;
  for (const PlannedHint* hint : prefetches) {
    if (longest != nullptr && hint->checkpoints.low < longest->checkpoints.high) {
      const auto [first, second] = std::minmax({leader_of(*hint), leader_of(*longest)});
      leaders[second] = first;
    }
    if (longest == nullptr || hint->checkpoints.high > longest->checkpoints.high) longest = hint;
  }
  std::vector<PlannedHints> groups(leaders.size());
  for (const PlannedHint& hint : hints) groups[leader_of(hint)].push_back(&hint);
  std::erase(groups, PlannedHints());
  return groups;
}

// Names the sites and buffers that hints refer to.
class PlanBuilder {
 public:
  PlanBuilder(profile::Catalog& catalog, const CallSequence& sequence, Plan& plan)
      : catalog_(catalog), sequence_(sequence), plan_(plan) {}

  size_t site(const Call& call) {
    const auto [entry, is_new] = sites_.try_emplace(call.place, plan_.sites.size());
    if (is_new) {
      const std::string& text = catalog_.site(call.line.site_id).source_text;
      plan_.sites.push_back(
          {.name = fmt::format("s{}", plan_.sites.size() + 1),
           .kind = call.place->kind,
           .module = call.place->module,
           .offset = call.place->offset,
           .calls = sequence_.calls.at(*call.place),
           .comment = wording::place_text(catalog_, call.line.site_id) + (text.empty() ? "" : ": " + text)});
    }
    return entry->second;
  }

  // Allocations of one size that follow each other at one site are one buffer, so that a loop needs one hint.
  // They are added in the order that they were made.
  void add_buffer(AllocationId allocation_id) {
    const profile::Allocation& allocation = catalog_.allocation(allocation_id);
    const Call& call = sequence_.allocations.at(allocation_id);
    std::vector<AllocationId>& latest = latest_[{call.place, allocation.bytes}];
    const auto ended = std::ranges::find_if(
        latest, [&](AllocationId id) { return catalog_.allocation(id).ended_by(allocation.alloc_ns); });
    if (ended != latest.end()) {
      buffers_[allocation_id] = buffers_.at(std::exchange(*ended, allocation_id));
    } else if (plan_.buffers.size() < kMostHints) {
      latest.push_back(allocation_id);
      buffers_[allocation_id] = plan_.buffers.size();
      std::string name = is_plain_expression(allocation.name) ? allocation.name : "buffer";
      if (const int uses = ++names_[name]; uses > 1) name += fmt::format("#{}", uses);
      plan_.buffers.push_back({.name = name, .site = site(call), .bytes = allocation.bytes});
    } else {
      return;
    }
    plan_.buffers[buffers_[allocation_id]].calls.add(call.number);
  }

  // Those past the plan's limits are taken out.
  std::vector<Plan::Hint> hints_for(PlannedHints& planned) {
    std::vector<Plan::Hint> hints;
    std::map<std::tuple<HintAction, size_t, const CallPlace*, int64_t, int64_t>, size_t> known;
    std::erase_if(planned, [&](const PlannedHint* hint) {
      const auto buffer = buffers_.find(hint->allocation_id);
      if (buffer == buffers_.end()) return true;
      const int64_t start = catalog_.allocation(hint->allocation_id).address;
      const auto key = [&](const Range& range) {
        return std::tuple(hint->action, buffer->second, hint->trigger->place, range.low - start,
                          range.size());
      };
      const auto is_known = [&](const Range& range) { return known.contains(key(range)); };
      if (hints_made_ >= kMostHints && !std::ranges::all_of(hint->ranges, is_known)) return true;
      for (const Range& range : hint->ranges) {
        if (known.try_emplace(key(range), hints.size()).second) {
          hints.push_back(
              {hint->action, buffer->second, range.low - start, range.size(), site(*hint->trigger)});
          ++hints_made_;
        }
        hints[known[key(range)]].calls.add(hint->trigger->number);
      }
      return false;
    });
    return hints;
  }

 private:
  profile::Catalog& catalog_;
  const CallSequence& sequence_;
  Plan& plan_;
  std::map<const CallPlace*, size_t> sites_;
  std::map<AllocationId, size_t> buffers_;
  std::map<std::pair<const CallPlace*, int64_t>, std::vector<AllocationId>>
      latest_;  // each buffer's last allocation
  std::map<std::string, int> names_;
  size_t hints_made_ = 0;
};

// "prefetch `x` and `y` to the GPU"
std::string summary_of(profile::Catalog& catalog, const PlannedHints& hints) {
  std::map<std::string, std::vector<std::string>> names;
  for (const PlannedHint* hint : hints) {
    constexpr std::array kPhrases{"prefetch {} to the GPU",       "prefetch {} back to the host",
                                  "prefetch {} back to the host", "mark {} as read mostly",
                                  "keep {} on the host",          "let the GPU use {} wherever it is"};
    std::vector<std::string>& list = names[kPhrases.at(static_cast<size_t>(hint->action))];
    const std::string name = wording::buffer_name(catalog, hint->allocation_id);
    if (std::ranges::find(list, name) == list.end()) list.push_back(name);
  }
  std::string summary;
  for (const auto& [phrase, list] : names) {
    summary += (summary.empty() ? "" : "; ") + fmt::format(fmt::runtime(phrase), wording::listed(list));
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
  const auto process_id = database.id<ProcessId>(analysis_file("plan/busiest_process.sql"));
  if (!process_id) return {};
  profile::Catalog catalog(database);
  const CallSequence sequence(catalog, process_id);
  std::vector<PlannedHint> hints = plan_hints(catalog, process_id, sequence);
  Proposal proposal{.launches = std::ssize(sequence.launches)};
  PlanBuilder places(catalog, sequence, proposal.places);

  std::set<std::pair<int64_t, AllocationId>> allocations;
  for (PlannedHint& hint : hints) {
    allocations.emplace(sequence.allocations.at(hint.allocation_id).time_ns, hint.allocation_id);
    if (!sequence.has_one_order || record::moment_of_launch(proposal.launches + 1) >= record::kMostMoments)
      hint.checkpoints = kWholeRun;
  }
  for (const auto& [time_ns, id] : allocations) places.add_buffer(id);

  size_t advice = 0;
  for (PlannedHints& group : group_hints(hints)) {
    ProposedFix fix{.is_advice = is_advice(group.front()->action)};
    if (fix.is_advice && ++advice > kMostAdvice) continue;
    fix.hints = places.hints_for(group);
    if (group.empty()) continue;
    for (const PlannedHint* hint : group) fix.timed_spans.push_back(hint->checkpoints);
    fix.timed_spans = merged(std::move(fix.timed_spans), 0);
    fix.summary = summary_of(catalog, group);
    fix.edits = edits_for(catalog, sequence, group);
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
