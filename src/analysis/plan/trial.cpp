// A fix that saves a millisecond is lost in the noise of a run that takes seconds. So each fix is judged by
// the timed_spans of the run that it acts in, and the whole span only has to confirm that nothing was lost
// elsewhere.
#include "analysis/plan/trial.hpp"

#include <fmt/core.h>

#include <cmath>

#include "base/readable.hpp"

namespace uvmprof::analysis {
namespace {

constexpr double kLeastSpeedup = 0.98;  // of the span, at which a plan can still be kept
constexpr double kHarmlessLoss = 0.03;  // of the span: once the interval rules out more, runs can stop

int64_t median(std::vector<int64_t> values) {
  std::ranges::sort(values);
  return (values[values.size() / 2] + values[(values.size() - 1) / 2]) / 2;
}

bool is_promising(const Gain& gain) {
  return static_cast<double>(gain.saved_ns) > kLeastGain * static_cast<double>(gain.plain_ns);
}
bool helps(const Gain& gain) { return is_promising(gain) && gain.low_ns > 0; }

bool is_clear(const Gain& whole) {
  const bool is_harmless =
      static_cast<double>(-whole.low_ns) < kHarmlessLoss * static_cast<double>(whole.plain_ns);
  return whole.speedup() >= 1 ? is_harmless : whole.speedup() < kLeastSpeedup && whole.high_ns < 0;
}

// The runs with one choice of fixes.
struct Variant {
  std::vector<size_t> fixes;
  std::vector<RunTimes> runs;
  bool is_settled = false;

  std::vector<int64_t> times(std::optional<size_t> fix = std::nullopt) const {
    std::vector<int64_t> times_ns;
    for (const RunTimes& times : runs) times_ns.push_back(fix ? times.timed_span_ns[*fix] : times.span_ns);
    return times_ns;
  }
};

// One for all the prefetches, and one for each piece of advice.
std::vector<Variant> variants_for(const Proposal& proposal) {
  std::vector<Variant> variants(1);
  for (size_t fix = 0; fix < proposal.fixes.size(); ++fix) {
    (proposal.fixes[fix].is_advice ? variants.emplace_back() : variants.front()).fixes.push_back(fix);
  }
  if (variants.front().fixes.empty()) variants.erase(variants.begin());
  return variants;
}

}  // namespace

RunTimes times_of(const Proposal& proposal, const record::PlanOutcome& outcome) {
  const int64_t start_ns = outcome.first_allocation_ns;
  const int64_t end_ns = outcome.last_call_ns;
  const int64_t last_moment =
      std::min(record::moment_of_wait_after(outcome.launches), record::kMostMoments - 1);
  const auto time_of = [&](int64_t moment) {
    if (moment == 0) return start_ns;
    while (moment <= last_moment && outcome.moments_ns[moment] == 0) ++moment;
    return moment <= last_moment
               ? std::clamp(outcome.moments_ns[moment].load(), start_ns, std::max(start_ns, end_ns))
               : end_ns;
  };
  RunTimes times{.span_ns = end_ns - start_ns};
  for (const ProposedFix& fix : proposal.fixes) {
    int64_t total_ns = 0;
    for (const Range& span : fix.timed_spans) total_ns += time_of(span.high) - time_of(span.low);
    times.timed_span_ns.push_back(total_ns);
  }
  return times;
}

Gain gain_of(const std::vector<int64_t>& plain_ns, const std::vector<int64_t>& hinted_ns) {
  std::vector<int64_t> savings_ns;
  for (const int64_t plain : plain_ns) {
    for (const int64_t hinted : hinted_ns) savings_ns.push_back(plain - hinted);
  }
  std::ranges::sort(savings_ns);
  // The normal approximation to the Mann-Whitney statistic.
  const auto pairs = static_cast<double>(savings_ns.size());
  const double deviation =
      std::sqrt(pairs * static_cast<double>(plain_ns.size() + hinted_ns.size() + 1) / 12);
  const auto outside = static_cast<size_t>(std::max(0.0, pairs / 2 - 1.645 * deviation));
  return {median(plain_ns), median(hinted_ns), median(savings_ns), savings_ns[outside],
          savings_ns[savings_ns.size() - 1 - outside]};
}

int64_t least_runs(const Proposal& proposal) {
  return kLeastRounds * (std::ssize(variants_for(proposal)) + 1);
}

int64_t most_runs(const Proposal& proposal, int64_t most_rounds) {
  return most_rounds * (std::ssize(variants_for(proposal)) + (proposal.fixes.size() > 1 ? 3 : 1));
}

Trial run_trial(const Proposal& proposal, int64_t most_rounds, const Runner& run) {
  Trial trial{.gains = std::vector<Gain>(proposal.fixes.size())};
  const auto run_once = [&](Variant& variant) {
    variant.runs.push_back(run(variant.fixes));
    ++trial.runs;
  };
  // The very first run may find caches cold, and that must not count in a fix's favour.
  const auto run_round = [&](std::span<Variant> variants, Variant& plain) {
    for (Variant& variant : variants) {
      if (!variant.is_settled) run_once(variant);
    }
    run_once(plain);
  };

  Variant plain;
  std::vector<Variant> variants = variants_for(proposal);
  while (std::ssize(plain.runs) < most_rounds && !std::ranges::all_of(variants, &Variant::is_settled)) {
    run_round(variants, plain);
    for (Variant& variant : variants) {
      if (variant.is_settled) continue;
      variant.is_settled = std::ssize(plain.runs) >= kLeastRounds;
      for (const size_t fix : variant.fixes) {
        const Gain& gain = trial.gains[fix] = gain_of(plain.times(fix), variant.times(fix));
        variant.is_settled &= helps(gain) || !is_promising(gain);
      }
    }
  }
  if (plain.runs.empty()) return trial;
  trial.plain_ns = median(plain.times());

  Variant chosen;
  for (size_t fix = 0; fix < trial.gains.size(); ++fix) {
    if (helps(trial.gains[fix])) chosen.fixes.push_back(fix);
  }
  if (chosen.fixes.empty()) return trial;
  // Runs are only compared with the plain ones that they alternated with.
  const auto measured = std::ranges::find(variants, chosen.fixes, &Variant::fixes);
  if (measured != variants.end()) chosen.runs = measured->runs;
  plain.runs.resize(chosen.runs.size());
  const auto whole = [&] { return gain_of(plain.times(), chosen.times()); };
  while (std::ssize(chosen.runs) < most_rounds) {
    if (std::ssize(chosen.runs) >= kLeastRounds && is_clear(whole())) break;
    run_round({&chosen, 1}, plain);
  }
  trial.combined = chosen.fixes;
  trial.whole = whole();
  trial.plain_ns = trial.whole->plain_ns;
  if (trial.whole->speedup() >= kLeastSpeedup) trial.kept = chosen.fixes;
  return trial;
}

std::vector<Mismatch> mismatches(const record::Plan& plan, const record::PlanOutcome& outcome) {
  if (outcome.processes == 0)
    return {
        {"no process followed the plan: the program did not use CUDA, or another tool holds CUPTI", true}};
  std::vector<Mismatch> found;
  for (size_t index = 0; index < plan.sites.size(); ++index) {
    const record::Plan::Site& site = plan.sites[index];
    const int64_t calls = outcome.site_calls[index];
    if (calls == site.calls) continue;
    const std::string what =
        fmt::format("the {} site {} ({})", word(site.kind), site.name, record::place_of(site));
    found.push_back(
        {calls == 0 ? what + " was never reached"
                    : fmt::format("{} had {}, not {}", what, counted(calls, "call"), count_text(site.calls)),
         calls == 0});
  }
  for (size_t index = 0; index < plan.buffers.size(); ++index) {
    const record::Plan::Buffer& buffer = plan.buffers[index];
    if (const int64_t bytes = outcome.other_bytes[index]) {
      found.push_back(
          {fmt::format("`{}` had {}, not {}", buffer.name, counted(bytes, "byte"), count_text(buffer.bytes)),
           outcome.buffers_found[index] == 0});
    }
  }
  return found;
}

}  // namespace uvmprof::analysis
