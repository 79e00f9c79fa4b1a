// Names, sites and stacks, each stored once in the profile however many processes and runs share it.
#pragma once

#include <map>
#include <span>
#include <string>
#include <tuple>
#include <unordered_map>

#include "analysis/link/tables.hpp"
#include "symbols/symbolizer.hpp"

namespace uvmprof::analysis {

// A stack, and the place in the user's code that it stands for.
struct Place {
  Id stack = 0;
  Id site = 0;
  Id variable = 0;  // the name that the source line gives to what it allocates
};

class Places {
 public:
  Places(const store::Database& database, Tables& tables, symbols::Symbolizer& symbolizer);

  Id name(const std::string& text);
  // A kernel's or a variable's, demangled.
  Id symbol(const std::string& mangled);

  Place place(std::span<const symbols::Frame> frames);

  symbols::Symbolizer& symbolizer() const { return symbolizer_; }

 private:
  using SiteKey = std::tuple<std::string, std::string, int64_t, std::string, int64_t>;

  Place site(const symbols::Frame& frame);

  Tables& tables_;
  symbols::Symbolizer& symbolizer_;
  std::unordered_map<std::string, Id> names_;
  std::unordered_map<std::string, Id> symbols_;
  std::map<SiteKey, Id> sites_;
};

}  // namespace uvmprof::analysis
