// The stages that derive the rest of a profile from its linked tables. Until one has finished, the view
// `doubts` says so, even if uvmprof is killed.
#pragma once

#include <functional>
#include <span>

#include "store/database.hpp"

namespace uvmprof::profile {

void mark_unfinished(store::Database& database, std::span<const std::string_view> stages);

// Inside a transaction. A stage that throws is undone alone, and its doubt gets the cause.
void run_stage(store::Database& database, std::string_view stage, const std::function<void()>& work);

// Gives the cause to every stage that has not finished.
void note_failure(store::Database& database, const std::exception& error, std::string_view stages = "*");

}  // namespace uvmprof::profile
