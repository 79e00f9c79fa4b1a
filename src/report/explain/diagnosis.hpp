#pragma once

#include <cstdint>
#include <cstdio>

#include "store/database.hpp"

namespace uvmprof::report {

// For the summary: the first few crash verdicts, which open it, and warnings, each after a blank line.
// Nothing if there are none.
void print_crashes(const store::Database& database, std::FILE* stream);

// For the summary: the costliest findings, and the first that would be fatal on another platform.
void print_findings(const store::Database& database, std::FILE* stream, int64_t most);

// All three at length, with the queries behind the findings, and what could not be looked for.
void print_diagnosis(const store::Database& database, std::FILE* stream);

}  // namespace uvmprof::report
