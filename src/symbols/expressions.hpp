// The few shapes of expression that names are read from.
#pragma once

#include "symbols/statements.hpp"

namespace uvmprof::symbols {

using Tokens = std::span<const std::string_view>;
using Words = std::initializer_list<std::string_view>;

struct Call {
  size_t callee;  // the last part of its name
  size_t open;
  size_t close;
};

bool is_one_of(std::string_view token, Words words);

// The partner of the bracket at `open`, or the number of tokens if it has none.
size_t closing(Tokens tokens, size_t open);
// The first of `wanted` outside brackets, or the number of tokens.
size_t find_outside_brackets(Tokens tokens, std::string_view wanted);
std::vector<Tokens> split_at_commas(Tokens tokens);
std::vector<Call> calls_in(Tokens tokens);

Tokens without_casts(Tokens tokens);
// What follows `if (...)`, `else`, or the end of a `for (...)` head.
Tokens without_control(Tokens tokens);

// The text of a variable, member or element such as `p->rows[i]`; empty for any other expression.
std::string place_name(Tokens tokens);
// "x" for `const float* x` or `x`.
std::string declared_name(Tokens left);

}  // namespace uvmprof::symbols
