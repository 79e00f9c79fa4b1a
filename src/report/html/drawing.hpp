#pragma once

#include <nlohmann/json_fwd.hpp>
#include <set>

#include "profile/vocabulary.hpp"
#include "store/database.hpp"

namespace uvmprof::report::html {

// What the page lists by name. Anything else is drawn without one.
struct Listed {
  std::set<AllocationId> buffers;  // the first allocation of each
  std::set<NameId> kernels;
  std::set<SiteId> host_sites, launch_sites;
  std::set<RangeId> ranges;  // the first of each name
};

// A query that can read `members`: each allocation, with the buffer that it belongs to.
std::string with_members(std::string_view query);

// Adds what the timeline and the maps are drawn from: events, spans, lanes, words and live.
void add_drawing(const store::Database& database, const Listed& listed, nlohmann::ordered_json& page);

}  // namespace uvmprof::report::html
