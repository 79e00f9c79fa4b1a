#include "analysis/compare/comparable.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace uvmprof::analysis::compare {
namespace {

// A fact lists every value that the profile's processes or GPUs have.
bool lists(const Figures& figures, std::string_view fact, std::string_view value) {
  return fmt::format(", {}, ", figures.fact(fact)).find(fmt::format(", {}, ", value)) != std::string::npos;
}

bool is_sampled(const Figures& figures) {
  return lists(figures, "source", "cupti") || lists(figures, "source", "imported");
}

// How the profile tells allocation sites or host lines apart; empty if it has none.
std::string_view naming(const Figures& figures, Subject subject) {
  if (subject == Subject::total || subject == Subject::kernel) return {};
  std::string_view best;
  for (const Entry& entry : figures.entries) {
    if (entry.subject != subject) continue;
    if (entry.identity.line > 0) return "source lines";
    if (!entry.identity.function.empty()) {
      best = "only functions";
    } else if (best.empty() && (subject == Subject::host_line || entry.identity.size_mib > 0)) {
      best = "no call sites";
    }
  }
  return best;
}

std::string unit(const Figures& figures, Subject subject, size_t metric) {
  const bool mixed = is_sampled(figures) && lists(figures, "source", "driver");
  const std::string_view source = mixed ? "a mix of sources" : is_sampled(figures) ? "CUPTI" : "the driver";
  // CUPTI gives a whole batch to one kernel, where the driver shows every kernel that it served.
  if (metric == metric_index("gpu_entries") ||
      (metric == metric_index("batches") && subject == Subject::kernel))
    return fmt::format("counts from {}", source);
  // Only migration events time a CPU fault, and recording them slows the driver.
  if (metric == metric_index("fault_time")) {
    return fmt::format("times from {} at detail {}", source, figures.fact("detail"));
  }
  return {};
}

}  // namespace

std::string why_missing(const Figures& figures, Subject subject, size_t metric) {
  const Metric& wanted = kMetrics[metric];
  const auto& total = figures.total().values;
  const auto because = [&](std::string_view reason) { return fmt::format("{} {}", figures.label, reason); };
  if (subject == Subject::allocation && !total[metric_index("allocations")]) {
    return because("did not record allocations");
  }
  if (subject == Subject::kernel && !total[metric_index("launches")])
    return because("did not record launches");
  if (lists(figures, "demand_paging", "no") &&
      (wanted.counts("gpu_fault") || metric == metric_index("fault_moved_bytes"))) {
    return because("ran on a GPU that does not page on demand, where having no faults is no gain");
  }
  if (metric == metric_index("batches") && figures.trust.find("size_cap") != nullptr &&
      total[metric_index("gpu_entries")]) {
    if (subject == Subject::total) return because("passed its size cap, past which batches are not listed");
    if (subject == Subject::kernel || !is_sampled(figures)) return {};
  }
  if (wanted.counts("gpu_fault") && is_sampled(figures) && total[metric_index("gpu_entries")] &&
      (subject == Subject::allocation || !total[metric])) {
    return because(
        "knows only one address for each batch of GPU faults; count batches in total or bytes instead");
  }
  if (!total[metric]) return because("did not record them");
  // Without faults, nothing ties a migration to the kernel or line that caused it.
  if (wanted.counts("migration") && ((subject == Subject::kernel && !total[metric_index("gpu_entries")]) ||
                                     (subject == Subject::host_line && !total[metric_index("cpu_faults")]))) {
    return because("did not record the faults behind its migrations");
  }
  return {};
}

std::string why_incomparable(const Figures& first, const Figures& second, Subject subject, size_t metric) {
  for (const Figures* figures : {&first, &second}) {
    if (std::string reason = why_missing(*figures, subject, metric); !reason.empty()) return reason;
  }
  const auto unlike = [&](std::string_view ours, std::string_view theirs) {
    if (ours == theirs || ours.empty() || theirs.empty()) return std::string();
    return fmt::format("{} has {}, and {} has {}", first.label, ours, second.label, theirs);
  };
  const std::string reason = unlike(naming(first, subject), naming(second, subject));
  return reason.empty() ? unlike(unit(first, subject, metric), unit(second, subject, metric)) : reason;
}

const store::Doubt* doubt_about(const Figures& figures, size_t metric) {
  return figures.trust.against_counting(kMetrics[metric].events);
}

std::vector<std::string> comparison_warnings(const Figures& first, const Figures& second) {
  std::vector<std::string> warnings;
  const auto both = [&](std::string_view what, std::string_view ours, std::string_view theirs,
                        std::string_view so = {}) {
    if (ours == theirs || ours.empty() || theirs.empty()) return;
    warnings.push_back(
        fmt::format("{}: {} in {}, {} in {}.{}", what, ours, first.label, theirs, second.label, so));
  };
  both("The programs differ", first.fact("program"), second.fact("program"));
  both("The workloads differ in processes", first.fact("processes"), second.fact("processes"));
  for (const size_t metric :
       {metric_index("launches"), metric_index("allocations"), metric_index("allocated_bytes")}) {
    const std::optional<Spread>& ours = first.total().values[metric];
    const std::optional<Spread>& theirs = second.total().values[metric];
    if (!ours || !theirs || (ours->low <= theirs->high && theirs->low <= ours->high)) continue;
    both(fmt::format("The workloads differ in {}", kMetrics[metric].name),
         amount_text(ours->median, kMetrics[metric].quantity),
         amount_text(theirs->median, kMetrics[metric].quantity));
  }
  both("The page sizes differ", first.fact("page_size"), second.fact("page_size"),
       " Larger pages mean fewer faults and pages for the same accesses: see faulted_bytes and "
       "migrated_bytes.");
  both("The details recorded differ", first.fact("detail"), second.fact("detail"),
       " Recording migrations slows the driver, which shifts times and GPU fault counts.");
  return warnings;
}

std::vector<std::string> profile_warnings(const Figures& figures) {
  std::vector<std::string> warnings;
  const auto warn = [&](std::string_view fact, std::string_view text) {
    if (!figures.fact(fact).empty()) warnings.push_back(fmt::format("{} {}", figures.label, text));
  };
  warn("failed", "is of a program that failed, so it may not have done all its work.");
  for (const store::Doubt& doubt : figures.trust.grouped()) {
    if (doubt.effect <= store::Effect::window) warnings.push_back(figures.label + ": " + doubt.with_remedy());
  }
  warn("spare_runs",
       "has more runs of some ranks or programs than of others; the spare ones are not counted.");
  if (figures.total().values[metric_index("allocations")] == Spread{}) {
    warnings.push_back(figures.label + " made no managed allocation.");
  }
  return warnings;
}

}  // namespace uvmprof::analysis::compare
