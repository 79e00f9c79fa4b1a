// What the text of a source line suggests. These are hints: a name can be an alias, or belong to another
// scope.
#pragma once

#include <string_view>

#include "base/words.hpp"

namespace uvmprof {

// Whether the code both reads and assigns through one pointer, as `x[i] += 1` does. If it goes through `name`
// at all, only that pointer counts.
bool updates_in_place(std::string_view code, std::string_view name);

// Whether a C++ line that allocates `name` shows it to be a pointer, rather than a container or a label.
bool allocates_into_pointer(std::string_view code, std::string_view name);

// Whether `name` is a variable, a member or an element, such as `grid.rows[i]`, and so is safe to use as
// code.
bool is_plain_expression(std::string_view name);

}  // namespace uvmprof
