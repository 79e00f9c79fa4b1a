// The source of the C or C++ function that a frame is in.
#pragma once

#include "symbols/expressions.hpp"
#include "symbols/owner.hpp"

namespace uvmprof::symbols {

// "run" for "void ns::run<float>(float*)".
std::string last_name(std::string_view function);
bool is_constructor(std::string_view function);

class FunctionText {
 public:
  FunctionText(const Frame& frame, const SourceReader& read);
  FunctionText(const FunctionText&) = delete;  // its tokens point into it
  FunctionText& operator=(const FunctionText&) = delete;

  std::span<const SourceLine> source() const { return source_; }
  bool is_on_line(std::string_view token) const;
  bool is_before_line(std::string_view token) const;
  std::optional<size_t> parameter_named(std::string_view wanted) const;

  // These are empty if the function begins too far above the line.
  std::string_view name;  // as its callers write it
  std::vector<Tokens> parameters;
  std::vector<Tokens> initialisers;
  Tokens body;

 private:
  bool parse_from(size_t open);

  std::vector<SourceLine> source_;
  std::vector<std::string_view> tokens_;
  Tokens before_line_, on_line_;
};

}  // namespace uvmprof::symbols
