#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <string>

#include "store/database.hpp"

namespace uvmprof::profile {

// Adds every run of these profiles to an empty profile, which has a transaction open.
// `on_progress` gets the number of files done.
void merge_profiles(std::span<const std::string> paths, store::Database& merged,
                    const std::function<void(size_t)>& on_progress = {});

// The same, in a temporary database that is deleted when it closes. A transaction is left open.
store::Database merged_profiles(std::span<const std::string> paths);

}  // namespace uvmprof::profile
