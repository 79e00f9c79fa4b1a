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
    : duration_ns_(duration_ns), most_marks_(most_marks), slots_(std::bit_ceil(2 * most_marks + 2)) {
  for (const int64_t extent : extents) extent_bits_.push_back(bits(std::max<int64_t>(extent - 1, 0)));
  if (std::cmp_greater(expected_events, most_marks)) set_resolution(kFinestTimeBits);
}

void Bins::add(const Mark& mark) {
  exact() ? marks_.push_back(mark) : place(mark);
  while (marks_.size() > most_marks_ && time_bits_ > 0)
    set_resolution(exact() ? kFinestTimeBits : time_bits_ - 1);
}

void Bins::place(const Mark& mark) {
  const auto time_cell = static_cast<uint64_t>(std::min(mark.start_ns, duration_ns_) >> time_shift_);
  const auto address_cell =
      static_cast<uint32_t>(mark.low >> std::max(extent_bits_[mark.series] - address_bits_, 0));
  const uint64_t hash =
      ((time_cell << 40) ^ (uint64_t{mark.series} << 16) ^ address_cell) * 0x9e3779b97f4a7c15;
  for (size_t index = hash >> (65 - bits(std::ssize(slots_)));; index = (index + 1) & (slots_.size() - 1)) {
    Slot& slot = slots_[index];
    if (slot.mark == 0) {
      marks_.push_back(mark);
      slot = {time_cell, address_cell, static_cast<uint32_t>(marks_.size())};
      return;
    }
    if (slot.time_cell != time_cell || slot.address_cell != address_cell) continue;
    if (Mark& held = marks_[slot.mark - 1]; held.series == mark.series) {
      held = {held.series,
              std::min(held.start_ns, mark.start_ns),
              std::max(held.end_ns, mark.end_ns),
              std::min(held.low, mark.low),
              std::max(held.high, mark.high),
              held.events + mark.events,
              profile::clamped(held.bytes + mark.bytes)};
      return;
    }
  }
}

void Bins::set_resolution(int time_bits) {
  time_bits_ = time_bits;
  time_shift_ = std::max(bits(duration_ns_) - time_bits, 0);
  address_bits_ = time_bits * 2 / 3;
  std::ranges::fill(slots_, Slot{});
  for (const Mark& mark : std::exchange(marks_, {})) place(mark);
}

std::vector<Mark> Bins::marks() && {
  std::ranges::stable_sort(marks_, {}, &Mark::start_ns);
  return std::move(marks_);
}

void pack(std::string& text, int64_t value) {
  // Digits with more to follow are '^' to '}'.
  auto rest = static_cast<uint64_t>(std::max<int64_t>(value, 0));
  for (; rest >= 32; rest >>= 5) text += static_cast<char>('^' + (rest & 31));
  text += "0123456789ABCDEFGHIJKLMNOPQRSTUV"[rest];
}

}  // namespace uvmprof::report::html
