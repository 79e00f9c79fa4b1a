#pragma once

#include <cstdio>
#include <string_view>

#include "base/text.hpp"

namespace uvmprof::run {

// Tells the user something that should not wait for the program's end.
inline void notice(std::string_view text) { std::fprintf(stderr, "uvmprof: %s\n", printable(text).c_str()); }

}  // namespace uvmprof::run
