#pragma once

#include "report/captured.hpp"
#include "report/explain/diagnosis.hpp"
#include "support/says.hpp"
#include "support/scenario.hpp"

namespace uvmprof::test {

// What `uvmprof explain` prints.
inline std::string diagnosis(const store::Database& database) {
  return captured([&](std::FILE* out) { report::print_diagnosis(database, out); });
}

}  // namespace uvmprof::test
