#include <algorithm>

#include "print_stack.hpp"

namespace solver {
__attribute__((always_inline)) static inline void step() { EXPECT_HERE("inlined"), print_stack(); }
}  // namespace solver

__attribute__((always_inline, artificial)) inline void wrapper() { print_stack(); }

// On one line, because GCC places the constructor at the class and clang at the member.
// clang-format off
struct Implicit { int member = (EXPECT_HERE("implicit"), print_stack(), 1); };
// clang-format on

int main() {
  solver::step();
  EXPECT_HERE("artificial"), wrapper();
  [] { EXPECT_HERE("lambda"), print_stack(); }();
  const int zero = 0;
  EXPECT_HERE("library"), std::for_each(&zero, &zero + 1, print_stack);
  const Implicit implicit;
  std::fflush(stdout);
  return implicit.member - 1;
}
