#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace uvmprof {

struct ParameterType {
  bool is_pointer = false;
  bool points_to_const = false;
  bool points_to_table = false;  // of pointers, or of structs that may hold some
  int64_t element_bytes = 0;     // 0 unless it points at a built-in type
};

// What a demangled kernel name says of one parameter. An extern "C" kernel's says nothing.
std::optional<ParameterType> parameter_type(std::string_view kernel, int64_t parameter);

// Whether some parameter points to a table.
bool takes_a_table(std::string_view kernel);

}  // namespace uvmprof
