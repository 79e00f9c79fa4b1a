#pragma once

#include <nlohmann/json_fwd.hpp>
#include <set>

#include "profile/vocabulary.hpp"
#include "store/database.hpp"

namespace uvmprof::report::html {

// What the page lists by name. Anything else is drawn without one.
struct Listed {
  std::set<AllocationId> allocations;
  std::set<NameId> kernels;
  std::set<SiteId> host_sites, launch_sites;
  std::set<RangeId> ranges;  // the first of each name
};

// Adds the members that the timeline and the maps are drawn from: events, spans, lanes, words and live.
void add_drawing(const store::Database& database, const Listed& listed, nlohmann::ordered_json& page);

}  // namespace uvmprof::report::html
