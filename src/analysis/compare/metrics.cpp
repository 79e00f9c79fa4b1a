#include "analysis/compare/metrics.hpp"

#include <algorithm>
#include <cmath>

namespace uvmprof::analysis::compare {

// The range of ten runs is about three standard deviations. Twice that, scaled as the error of a difference
// is, keeps false alarms rare over the hundreds of figures in one comparison, skewed as fault counts are.
double measured_noise(const Sample& first, const Sample& second) {
  const auto range = std::max(first.spread.high - first.spread.low, second.spread.high - second.spread.low);
  return 2 * static_cast<double>(range) *
         std::sqrt(1 / static_cast<double>(first.runs) + 1 / static_cast<double>(second.runs));
}

double noise(const Metric& metric, const Sample& first, const Sample& second) {
  const bool measured = std::max(first.runs, second.runs) >= kRunsToMeasureNoise;
  const double share = measured ? metric.noise.least_share : metric.noise.assumed_share;
  const auto smaller = static_cast<double>(std::min(first.spread.median, second.spread.median));
  return std::max({measured_noise(first, second), share * smaller, static_cast<double>(metric.noise.floor)});
}

}  // namespace uvmprof::analysis::compare
