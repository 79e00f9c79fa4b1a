#include "analysis/findings/round_trips.hpp"

#include <set>

#include "source_hints/source_text.hpp"

namespace uvmprof::analysis::findings {
namespace {

// One return is a program with two phases.
constexpr int64_t kLeastRoundTrips = 2;

bool is_return(const Move& move) { return move.bytes > 0 && move.returned_bytes * 2 >= move.bytes; }

// The store that follows a faulting load is usually on the same line or just below.
bool line_updates(profile::Catalog& catalog, SiteId site_id, AllocationId buffer) {
  const profile::Site& site = catalog.site(site_id);
  store::Statement below = catalog.database().query(
      "SELECT group_concat(text, ' ') FROM source_lines WHERE file = ?1 AND line BETWEEN ?2 + 1 AND ?2 + 2",
      site.file, site.line);
  below.step();
  return updates_in_place(site.source_text + "\n" + below.text(0), catalog.allocation(buffer).name);
}

}  // namespace

RoundTrips find_round_trips(const std::vector<Move>& moves, Moves& one_way) {
  RoundTrips trips;
  Range returned;
  int64_t returned_bytes = 0;
  for (const Move& move : moves) {
    if (move.returned_bytes > 0) returned.cover(move.addresses);
    returned_bytes += move.returned_bytes;
    trips.distinct_bytes += move.first_returned_bytes;
  }
  if (trips.distinct_bytes > 0)
    trips.count = (returned_bytes + trips.distinct_bytes / 4) / trips.distinct_bytes;
  if (trips.count < kLeastRoundTrips) trips = {};

  for (const Move& move : moves) {
    // The first way up and the last way down belong too, unless they moved far more than goes round.
    const bool is_alike = move.addresses.meets(returned) && !move.is_refetch() &&
                          std::min(move.bytes, move.addresses.size()) <= 2 * trips.distinct_bytes;
    if (trips.count > 0 && (is_return(move) || is_alike || move.bytes == 0)) {
      trips.legs.push_back(&move);
    } else if (move.bytes > 0) {
      one_way.push_back(&move);
    }
  }
  return trips;
}

bool host_only_reads(const Context& context, AllocationId buffer, const Moves& legs) {
  std::set<SiteId> sites;
  bool has_faults = false;
  for (const Move* leg : legs) {
    if (leg->initiator != Initiator::cpu_fault) continue;
    has_faults |= leg->faults > 0;
    const bool is_new_line = sites.insert(leg->site_id).second && !leg->is_approximate;
    if (leg->wrote || (is_new_line && line_updates(context.catalog, leg->site_id, buffer))) return false;
  }
  return has_faults;
}

}  // namespace uvmprof::analysis::findings
