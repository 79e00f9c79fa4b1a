// Groups keep only their lowest and highest address, so this works on ranges rather than pages. A visit's
// bytes are taken to be spread evenly over its range, and no more can come back to a GPU than has left it.
#include "analysis/findings/round_trips.hpp"

#include <cmath>

namespace uvmprof::analysis::findings {
namespace {

// One return is a program with two phases.
constexpr int64_t kLeastRoundTrips = 2;

struct Departures {
  RangeSet ranges;
  int64_t away_bytes = 0;
};

int64_t scaled(int64_t bytes, double share) { return std::llround(static_cast<double>(bytes) * share); }

}  // namespace

RoundTrips find_round_trips(const std::vector<Visit>& visits) {
  RoundTrips trips;
  std::map<int64_t, Departures> by_device;
  std::vector<bool> is_return(visits.size());
  Range returned;
  int64_t returned_bytes = 0;
  for (size_t index = 0; index < visits.size(); ++index) {
    const Visit& visit = visits[index];
    if (visit.moved.size() == 0) continue;
    if (const auto to = by_device.find(visit.to_device_id); to != by_device.end() && !is_refetch(visit)) {
      const int64_t bytes =
          std::min(to->second.away_bytes, scaled(visit.bytes, to->second.ranges.share_of(visit.moved)));
      to->second.away_bytes -= bytes;
      is_return[index] = bytes * 2 >= visit.bytes;
      if (is_return[index]) {
        returned.cover(visit.moved);
        returned_bytes += bytes;
      }
    }
    if (visit.from_device_id == 0) continue;
    by_device[visit.from_device_id].ranges.add(visit.moved);
    by_device[visit.from_device_id].away_bytes += visit.bytes;
  }

  RangeSet seen;
  for (size_t index = 0; index < visits.size(); ++index) {
    const Visit& visit = visits[index];
    if (!is_return[index]) continue;
    trips.distinct_bytes += scaled(std::min(visit.bytes, visit.moved.size()), 1 - seen.share_of(visit.moved));
    seen.add(visit.moved);
  }
  if (trips.distinct_bytes > 0)
    trips.count = (returned_bytes + trips.distinct_bytes / 4) / trips.distinct_bytes;
  if (trips.count < kLeastRoundTrips) trips = {};

  for (size_t index = 0; index < visits.size(); ++index) {
    const Visit& visit = visits[index];
    // The first way up and the last way down belong too, unless they moved far more than goes round.
    const bool is_alike = visit.moved.meets(returned) && !is_refetch(visit) &&
                          std::min(visit.bytes, visit.moved.size()) <= 2 * trips.distinct_bytes;
    if (trips.count > 0 && (is_return[index] || is_alike || visit.bytes == 0)) {
      trips.legs.push_back(&visit);
    } else if (visit.bytes > 0) {
      trips.others.push_back(&visit);
    }
  }
  return trips;
}

}  // namespace uvmprof::analysis::findings
