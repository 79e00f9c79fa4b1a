#pragma once

#include <cstdio>

#include "store/database.hpp"

namespace uvmprof::report {

// The whole profile as a trace for ui.perfetto.dev and Perfetto's trace processor.
void write_perfetto(const store::Database& database, std::FILE* stream);

}  // namespace uvmprof::report
