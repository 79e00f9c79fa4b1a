#include "analysis/compare/metrics.hpp"

#include <algorithm>
#include <cmath>
#include <map>

namespace uvmprof::analysis::compare {

std::string_view Metric::transfer_amount() const {
  static const std::map<std::string_view, std::string_view> kAmounts{
      {"migrated_bytes", "bytes"},
      {"to_device_bytes", "bytes * (direction = 'host_to_device')"},
      {"to_host_bytes", "bytes * (direction = 'device_to_host')"},
      {"fault_moved_bytes", "bytes * (initiator IN ('cpu_fault', 'gpu_fault', 'unseen_fault'))"},
      {"migrations", "migrations"},
      {"cpu_faults", "faults * (initiator = 'cpu_fault')"},
      {"gpu_faults", "faults * (initiator = 'gpu_fault')"},
      {"gpu_entries", "entries * (initiator = 'gpu_fault')"},
      {"batches", "batches"},
      {"pages", "pages"},
      {"faulted_bytes", "pages * (SELECT page_bytes FROM processes WHERE id = process_id)"},
      {"paging_time", "cost_ns"},
      {"fault_time", "service_ns"},
      {"copy_time", "copy_ns"}};
  return kAmounts.contains(name) ? kAmounts.at(name) : "";
}

// The range of ten runs is about three standard deviations. Twice that, scaled as the error of a difference
// is, keeps false alarms rare over the hundreds of figures in one comparison, skewed as fault counts are.
double measured_noise(const RepeatedFigure& first, const RepeatedFigure& second) {
  const auto range = std::max(first.spread.high - first.spread.low, second.spread.high - second.spread.low);
  return 2 * static_cast<double>(range) *
         std::sqrt(1 / static_cast<double>(first.runs) + 1 / static_cast<double>(second.runs));
}

double noise(const Metric& metric, const RepeatedFigure& first, const RepeatedFigure& second) {
  const bool measured = std::max(first.runs, second.runs) >= kRunsToMeasureNoise;
  const double share = measured ? metric.noise.least_share : metric.noise.assumed_share;
  const auto smaller = static_cast<double>(std::min(first.spread.median, second.spread.median));
  return std::max({measured_noise(first, second), share * smaller, static_cast<double>(metric.noise.floor)});
}

}  // namespace uvmprof::analysis::compare
