// Stores the sums, saying of each whether a 0 is a proven one.
#pragma once

#include "analysis/totals/sums.hpp"

namespace uvmprof::analysis::totals {

// Of the groupings by launch and by allocation.
inline constexpr size_t kMostStoredRows = 100'000;

// Replaces the rows of `totals`.
void write_totals(store::Database& database, const profile::Model& model, const Rollups& rollups);

// Replaces the figures that diff and check compare.
void write_measures(store::Database& database, const profile::Model& model, const Rollups& rollups);

// Whether the first `rows` of a grouping reach past those that are stored.
bool lacks_rows(const store::Database& database, std::string_view grouping, int64_t rows);

// For this connection only, gives `totals` a row for every launch and allocation, however many there are.
void include_every_row(store::Database& database);

}  // namespace uvmprof::analysis::totals
