// What rule files and text baselines share: lines, comments and amounts. Parsing ends in a value or an Error.
#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "base/comparison.hpp"

namespace uvmprof::analysis::compare {

inline constexpr size_t kLargestTextFileBytes = 64 << 20;

// Calls `handle` with each trimmed line that is neither blank nor a comment. An Error gets the place added.
void for_each_line(std::string_view text, std::string_view file,
                   const std::function<void(std::string_view)>& handle);

// Without a trailing " # comment".
std::string_view without_comment(std::string_view line);

// Removes the first word from `text`, and returns it in lower case.
std::string take_word(std::string_view& text);

// "12.5", "12,500" or "12_500".
double parse_number(std::string_view text);

// "5,000", "1.5 GiB" or "20ms", in events, bytes or nanoseconds.
int64_t parse_amount(std::string_view text, Quantity quantity);

// The position in kMetrics.
size_t parse_metric(std::string_view name);

}  // namespace uvmprof::analysis::compare
