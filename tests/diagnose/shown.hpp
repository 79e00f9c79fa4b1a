#pragma once

#include <gtest/gtest.h>

#include "report/captured.hpp"
#include "report/explain/diagnosis.hpp"
#include "support/scenario.hpp"

namespace uvmprof::test {

// What `uvmprof explain` prints.
inline std::string diagnosis(const store::Database& database) {
  return captured([&](std::FILE* out) { report::print_diagnosis(database, out); });
}

inline testing::AssertionResult says(const std::string& text, std::initializer_list<std::string> parts) {
  for (const std::string& part : parts) {
    if (text.find(part) == std::string::npos)
      return testing::AssertionFailure() << "no \"" << part << "\" in:\n" << text;
  }
  return testing::AssertionSuccess();
}

}  // namespace uvmprof::test
