#include "report/html/bins.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "profile/clamped.hpp"

namespace uvmprof::report::html {
namespace {

constexpr int kFinestTimeBits = 20;

int bits(int64_t value) { return static_cast<int>(std::bit_width(static_cast<uint64_t>(value))); }

}  // namespace

Bins::Bins(const std::vector<int64_t>& extents, int64_t duration_ns, int64_t expected_events,
           size_t most_marks)
    : duration_ns_(duration_ns), most_marks_(most_marks) {
  for (const int64_t extent : extents) extent_bits_.push_back(bits(std::max<int64_t>(extent - 1, 0)));
  if (std::cmp_greater(expected_events, most_marks)) set_resolution(kFinestTimeBits);
}

void Bins::add(const Mark& mark) {
  place(mark);
  while (marks_.size() > most_marks_ && time_bits_ > 0)
    set_resolution(exact() ? kFinestTimeBits : time_bits_ - 1);
}

void Bins::place(const Mark& mark) {
  // While cells are exact, each event has one to itself.
  const int64_t time_cell =
      exact() ? std::ssize(marks_) : std::min(mark.start_ns, duration_ns_) >> time_shift_;
  const int64_t address_cell = mark.low >> std::max(extent_bits_[mark.series] - address_bits_, 0);
  Mark& held = marks_.obtain(key_of(mark.series, time_cell, address_cell), [&] {
    return Mark{mark.series, mark.start_ns, mark.end_ns, mark.low, mark.high, 0, 0};
  });
  held.start_ns = std::min(held.start_ns, mark.start_ns);
  held.end_ns = std::max(held.end_ns, mark.end_ns);
  held.low = std::min(held.low, mark.low);
  held.high = std::max(held.high, mark.high);
  held.events += mark.events;
  profile::add_clamped(held.bytes, mark.bytes);
}

void Bins::set_resolution(int time_bits) {
  time_bits_ = time_bits;
  time_shift_ = std::max(bits(duration_ns_) - time_bits, 0);
  address_bits_ = time_bits * 2 / 3;
  for (const auto& [cell, mark] : std::exchange(marks_, {})) place(mark);
}

std::vector<Mark> Bins::marks() const {
  std::vector<Mark> marks;
  for (const auto& [cell, mark] : marks_) marks.push_back(mark);
  std::ranges::stable_sort(marks, {}, &Mark::start_ns);
  return marks;
}

void pack(std::string& text, int64_t value) {
  // Digits with more to follow are '^' to '}'.
  auto rest = static_cast<uint64_t>(std::max<int64_t>(value, 0));
  for (; rest >= 32; rest >>= 5) text += static_cast<char>('^' + (rest & 31));
  text += "0123456789ABCDEFGHIJKLMNOPQRSTUV"[rest];
}

}  // namespace uvmprof::report::html
