#pragma once

#include <compare>
#include <cstdint>
#include <functional>

namespace uvmprof {

// The id of a row of one table. The default names no row, and is NULL in SQL.
template <typename Table, typename Number = int64_t>
struct Id {
  constexpr Id() = default;
  constexpr explicit Id(int64_t value) : value(static_cast<Number>(value)) {}

  constexpr explicit operator bool() const { return value != 0; }
  auto operator<=>(const Id&) const = default;  // NOLINT(modernize-use-nullptr)

  Number value = 0;
};

template <typename Value>
inline constexpr bool kIsId = false;
template <typename Table, typename Number>
inline constexpr bool kIsId<Id<Table, Number>> = true;

}  // namespace uvmprof

template <typename Table, typename Number>
struct std::hash<uvmprof::Id<Table, Number>> {
  size_t operator()(uvmprof::Id<Table, Number> id) const noexcept { return static_cast<size_t>(id.value); }
};
