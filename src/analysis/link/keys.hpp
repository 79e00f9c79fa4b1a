// Hash maps keyed by a few integers.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <unordered_map>
#include <vector>

namespace uvmprof::analysis {

struct HashWords {
  template <typename Words>
  size_t operator()(const Words& words) const {
    uint64_t hash = 0;
    for (const uint64_t word : words) hash = ((hash >> 32 | hash << 32) ^ word) * 0x9e3779b97f4a7c15;
    return hash ^ hash >> 32;
  }
};

template <typename... Parts>
std::array<uint64_t, sizeof...(Parts)> key_of(Parts... parts) {
  const auto word = []<typename Part>(Part part) {
    if constexpr (std::is_pointer_v<Part>) {
      return reinterpret_cast<uint64_t>(part);
    } else {
      return static_cast<uint64_t>(part);
    }
  };
  return {word(parts)...};
}

template <size_t Words, typename Value>
using KeyMap = std::unordered_map<std::array<uint64_t, Words>, Value, HashWords>;

template <typename Value>
using ListMap = std::unordered_map<std::vector<uint64_t>, Value, HashWords>;

}  // namespace uvmprof::analysis
