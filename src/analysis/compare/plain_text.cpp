#include "analysis/compare/plain_text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "analysis/compare/metrics.hpp"
#include "base/error.hpp"
#include "base/readable.hpp"
#include "base/text.hpp"
#include "base/words.hpp"

namespace uvmprof::analysis::compare {
namespace {

constexpr size_t kLongestLineBytes = 1 << 20;

struct UnitWord {
  std::string_view word;
  Quantity quantity;
  double size;
};

constexpr UnitWord kUnits[] = {
    {"", Quantity::count, 1},         {"", Quantity::bytes, 1},         {"b", Quantity::bytes, 1},
    {"bytes", Quantity::bytes, 1},    {"kib", Quantity::bytes, 0x1p10}, {"mib", Quantity::bytes, 0x1p20},
    {"gib", Quantity::bytes, 0x1p30}, {"tib", Quantity::bytes, 0x1p40}, {"kb", Quantity::bytes, 1e3},
    {"mb", Quantity::bytes, 1e6},     {"gb", Quantity::bytes, 1e9},     {"tb", Quantity::bytes, 1e12},
    {"ns", Quantity::duration, 1},    {"us", Quantity::duration, 1e3},  {"µs", Quantity::duration, 1e3},
    {"ms", Quantity::duration, 1e6},  {"s", Quantity::duration, 1e9},
};

// A comma must separate thousands: "1,5" may mean one and a half.
bool commas_group_thousands(std::string_view number) {
  const size_t first = number.find(',');
  if (first == std::string_view::npos) return true;
  const size_t end = std::min(number.find('.'), number.size());
  if (first == 0 || first > 3 || first > end || number[0] == '0' || (end - first) % 4 != 0) return false;
  for (size_t at = first; at < number.size(); ++at) {
    if ((number[at] == ',') != (at < end && (at - first) % 4 == 0)) return false;
  }
  return true;
}

}  // namespace

void for_each_line(std::string_view text, std::string_view file,
                   const std::function<void(std::string_view)>& handle) {
  if (text.find('\0') != std::string_view::npos) {
    throw Error(fmt::format("{} is not UTF-8 text", file), "Save it as UTF-8; it may be UTF-16 now.");
  }
  text = without_byte_order_mark(text);
  for (int64_t number = 1; !text.empty(); ++number) {
    const size_t length = std::min(text.find_first_of("\r\n"), text.size());
    const std::string_view line = trimmed(text.substr(0, length));
    text.remove_prefix(std::min(text.size(), length + (text.substr(length).starts_with("\r\n") ? 2 : 1)));
    if (line.empty() || line.starts_with('#')) continue;
    try {
      if (line.size() > kLongestLineBytes) throw Error("the line is over " + bytes_text(kLongestLineBytes));
      handle(line);
    } catch (const Error& error) {
      throw Error(fmt::format("{}:{}: {}", file, number, error.what()), error.next_step(), error.exit_code());
    }
  }
}

std::string_view without_comment(std::string_view line) {
  return trimmed(line.substr(0, std::min(line.find(" #"), line.find("\t#"))));
}

std::string take_word(std::string_view& text) {
  text = trimmed(text);
  const std::string_view word = text.substr(0, text.find_first_of(" \t"));
  text = trimmed(text.substr(word.size()));
  return lowered(word);
}

double parse_number(std::string_view text) {
  text = trimmed(text);
  std::string digits(text);
  std::erase_if(digits, [](char letter) { return letter == ',' || letter == '_'; });
  double value = 0;
  const char* end = digits.data() + digits.size();
  const auto [stop, error] = std::from_chars(digits.data(), end, value, std::chars_format::fixed);
  if (error != std::errc() || stop != end || !commas_group_thousands(text) ||
      !(value >= 0 && value <= static_cast<double>(kLargestAmount))) {
    throw Error(fmt::format("'{}' is not a number that can be used here", text),
                "Write it like 12500, 12,500 or 12.5.");
  }
  return value;
}

int64_t parse_amount(std::string_view text, Quantity quantity) {
  text = trimmed(text);
  const std::string_view number = text.substr(0, text.find_first_not_of("0123456789.,_"));
  const std::string unit = lowered(trimmed(text.substr(number.size())));
  if (number == "0" && unit.empty()) return 0;
  const auto* found = std::ranges::find_if(
      kUnits, [&](const UnitWord& known) { return known.word == unit && known.quantity == quantity; });
  // "5.000" may mean five thousand, and nothing has a fraction of the smallest unit.
  if (number.empty() || found == std::end(kUnits) ||
      (found->size == 1 && number.find('.') != std::string_view::npos)) {
    constexpr std::array kKinds{"a count", "a size", "a time"};
    constexpr std::array kExamples{"5000 or 5,000", "4096, 64 KiB or 1.5 GiB", "250 us, 20 ms or 1.5 s"};
    throw Error(fmt::format("'{}' is not {}", text, kKinds[static_cast<size_t>(quantity)]),
                fmt::format("Write it like {}.", kExamples[static_cast<size_t>(quantity)]));
  }
  const double amount = parse_number(number) * found->size;
  if (amount > static_cast<double>(kLargestAmount)) throw Error(fmt::format("'{}' is too large", text));
  return std::llround(amount);
}

size_t parse_metric(std::string_view name) {
  std::string spelled = lowered(name);
  std::ranges::replace(spelled, '-', '_');
  if (spelled == "bytes") return metric_index("migrated_bytes");
  for (const std::string& form : {spelled, spelled + "s"}) {
    if (const std::optional<size_t> metric = find_metric(form)) return *metric;
  }
  throw Error(fmt::format("'{}' is not a metric", name),
              fmt::format("The metrics are {}.", joined(kMetrics, &Metric::name, ", ")));
}

}  // namespace uvmprof::analysis::compare
