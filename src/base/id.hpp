#pragma once

#include <compare>
#include <cstdint>
#include <functional>

namespace uvmprof {

// The id of a row of one table. The default names no row, and is NULL in SQL.
template <typename Table>
struct Id {
  constexpr Id() = default;
  constexpr explicit Id(int64_t value) : value(value) {}

  constexpr explicit operator bool() const { return value != 0; }
  auto operator<=>(const Id&) const = default;  // NOLINT(modernize-use-nullptr)

  int64_t value = 0;
};

template <typename Value>
inline constexpr bool kIsId = false;
template <typename Table>
inline constexpr bool kIsId<Id<Table>> = true;

}  // namespace uvmprof

template <typename Table>
struct std::hash<uvmprof::Id<Table>> {
  size_t operator()(uvmprof::Id<Table> id) const noexcept { return static_cast<size_t>(id.value); }
};
