// Any number of events as a bounded number of marks.
//
// Events of one series that share a cell of time and address become one mark: their bounding box and their
// sums. Cells start exact and double whenever the marks outgrow the budget, so a small profile loses
// nothing, and a sweep, which fills few cells, stays sharper than scattered faults do.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/flat_map.hpp"

namespace uvmprof::report::html {

struct Mark {
  uint32_t series;
  int64_t start_ns;
  int64_t end_ns;
  int64_t low;  // offsets in the series' map
  int64_t high;
  int64_t events;
  int64_t bytes;
};

class Bins {
 public:
  // `extents` has the size of each series' map; there must be fewer series than `most_marks`.
  Bins(const std::vector<int64_t>& extents, int64_t duration_ns, int64_t expected_events, size_t most_marks);

  void add(const Mark& mark);

  bool exact() const { return time_bits_ == kExact; }
  // In time order.
  std::vector<Mark> marks() const;

 private:
  static constexpr int kExact = 64;

  void place(const Mark& mark);
  void set_resolution(int time_bits);

  std::vector<int> extent_bits_;
  int64_t duration_ns_;
  size_t most_marks_;
  int time_bits_ = kExact;
  int time_shift_ = 0;
  int address_bits_ = 0;
  KeyMap<3, Mark> marks_;  // by series, cell of time and cell of address
};

// Appends a number as base-32 digits, lowest first, in characters that need no escaping anywhere.
void pack(std::string& text, int64_t value);

}  // namespace uvmprof::report::html
