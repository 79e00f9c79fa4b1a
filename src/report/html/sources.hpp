#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "store/database.hpp"

namespace uvmprof::report::html {

using LinesByFile = std::map<std::string, std::set<int64_t>>;
using SourceText = std::map<int64_t, std::string>;  // by line

// The lines around each place. They come from the profile, and from files only if `root` is given: then
// only from regular files inside it, links resolved, that are not hidden and still match the stored lines.
std::map<std::string, SourceText> source_lines(const store::Database& database, const LinesByFile& places,
                                               const std::optional<std::string>& root);

}  // namespace uvmprof::report::html
