#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>

#include "store/database.hpp"

namespace uvmprof::report::html {

struct Extent {
  int64_t address;
  int64_t bytes;
};

// What the page lists by name. Anything else is drawn without one.
struct Listed {
  std::map<int64_t, Extent> allocations;
  std::set<int64_t> kernels;  // ids of names
  std::set<int64_t> host_sites;
  std::set<int64_t> launch_sites;
  std::set<int64_t> range_names;
};

// The JSON members that the timeline and the maps are drawn from: lanes, events, spans and live.
std::string drawing_members(const store::Database& database, const Listed& listed);

}  // namespace uvmprof::report::html
