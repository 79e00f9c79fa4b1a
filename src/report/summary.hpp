#pragma once

#include <cstdio>

#include "store/database.hpp"

namespace uvmprof::report {

// The one screen that ends `run` and that `report` prints, for a concluded profile.
void print_summary(const store::Database& database, std::FILE* stream);

}  // namespace uvmprof::report
