#pragma once

#include <gtest/gtest.h>

#include <string>

namespace uvmprof::test {

inline testing::AssertionResult says(const std::string& text, std::initializer_list<std::string> parts) {
  for (const std::string& part : parts) {
    if (text.find(part) == std::string::npos)
      return testing::AssertionFailure() << "no \"" << part << "\" in:\n" << text;
  }
  return testing::AssertionSuccess();
}

}  // namespace uvmprof::test
