#include "report/table.hpp"

#include <sqlite3.h>

#include <algorithm>
#include <numeric>

#include "base/error.hpp"
#include "base/kernel_name.hpp"
#include "base/overloaded.hpp"
#include "base/readable.hpp"
#include "base/text.hpp"
#include "report/escape.hpp"

namespace uvmprof::report {
namespace {

constexpr std::string_view kUnrecorded = "n/r";
constexpr size_t kRowsToMeasure = 1000;
constexpr size_t kGap = 2;
constexpr size_t kNarrowestLabel = 12;
constexpr size_t kLongestLabel = 1000;
constexpr size_t kWidestPadding = 120;  // one huge value must not pad every other row

bool is_measure(Unit unit) { return unit >= Unit::count; }

bool may_clip(Unit unit) { return unit == Unit::label || unit == Unit::function || unit == Unit::path; }

std::string real_text(double value) {
  std::string text = fmt::format("{}", value);
  return text.find_first_of(".en") == std::string::npos ? text + ".0" : text;
}

std::string integer_text(int64_t value, Unit unit) {
  switch (unit) {
    case Unit::address: return address_text(value);
    case Unit::count: return count_text(value);
    case Unit::bytes: return bytes_text(value);
    case Unit::duration: return duration_text(value);
    case Unit::share: return percent_text(static_cast<double>(value));
    default: return std::to_string(value);
  }
}

std::string cell_text(const Cell& cell, Unit unit) {
  return std::visit(
      Overloaded{[&](std::monostate) {
                   return std::string(unit == Unit::raw ? "NULL" : is_measure(unit) ? kUnrecorded : "-");
                 },
                 [&](Blank) { return std::string(); },
                 [&](int64_t value) { return integer_text(value, unit); },
                 [&](double value) {
                   if (unit == Unit::share) return percent_text(value);
                   return is_measure(unit) ? integer_text(std::llround(value), unit) : real_text(value);
                 },
                 [&](const std::string& text) {
                   return unit == Unit::function ? kernel_label(text)
                          : unit == Unit::path   ? std::string(base_name(text))
                                                 : text;
                 }},
      cell);
}

std::string csv_text(const Cell& cell) {
  if (const auto* text = std::get_if<std::string>(&cell)) return csv_field(*text);
  return std::holds_alternative<std::monostate>(cell) ? "" : cell_text(cell, Unit::raw);
}

std::string json_text(const Cell& cell) {
  if (const auto* text = std::get_if<std::string>(&cell)) return json_string(*text);
  const auto* real = std::get_if<double>(&cell);
  const bool null = std::holds_alternative<Blank>(cell) || std::holds_alternative<std::monostate>(cell) ||
                    (real != nullptr && !std::isfinite(*real));
  return null ? "null" : cell_text(cell, Unit::raw);
}

void put(const Terminal& terminal, std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), terminal.stream()) != text.size()) {
    throw Error("cannot write the output: " + errno_text(), "Check where it goes, and that there is room.");
  }
}

Unit implied_unit(std::string_view name) {
  if (name.ends_with("_ns")) return Unit::duration;
  if (name.ends_with("bytes")) return Unit::bytes;
  if (name.ends_with("share")) return Unit::share;
  if (name.ends_with("address") || name.ends_with("offset")) return Unit::address;
  if (name.ends_with("kernel") || name.ends_with("function")) return Unit::function;
  if (name.ends_with("file") || name.ends_with("place") || name == "module") return Unit::path;
  for (const char* things :
       {"faults", "entries", "batches", "pages", "launches", "allocations", "migrations"}) {
    if (name.ends_with(things)) return Unit::count;
  }
  return Unit::label;
}

}  // namespace

Format format_named(std::string_view word) {
  return word == "csv" ? Format::csv : word == "json" ? Format::json : Format::table;
}

Column readable_column(std::string_view name) {
  std::string heading(name);
  for (const std::string_view suffix : {"_ns", "_bytes"}) {
    if (name.ends_with(suffix)) heading.resize(name.size() - suffix.size());
  }
  std::ranges::replace(heading, '_', ' ');
  for (const std::string_view side : {"cpu", "gpu"}) {
    if (const size_t at = heading.find(side); at != std::string::npos)
      heading.replace(at, 3, side == "cpu" ? "CPU" : "GPU");
  }
  if (name == "to_device_bytes") heading = "to GPU";
  if (name == "stalled_share") heading = "stalled";
  if (name == "host_place") heading = "host line";
  return {std::string(name), implied_unit(name), name == "bytes" ? "size" : heading};
}

TableWriter::TableWriter(const Terminal& terminal, Format format, std::vector<Column> columns)
    : terminal_(terminal), format_(format), columns_(std::move(columns)), numeric_(columns_.size(), true) {
  std::string header;
  for (Column& column : columns_) {
    const bool first = &column == columns_.data();
    column.heading = printable(column.heading.empty() ? column.name : column.heading);
    header += (first ? "" : ",") + csv_field(column.name);
    json_keys_.push_back((first ? "" : ",") + json_string(column.name) + ":");
  }
  if (format_ == Format::csv) put(terminal_, header + '\n');
}

void TableWriter::add(const Row& row) {
  ++rows_;
  std::string line;
  if (format_ == Format::csv) {
    for (size_t index = 0; index < row.size(); ++index)
      line.append(index == 0 ? "" : ",") += csv_text(row[index]);
    return put(terminal_, line += '\n');
  }
  if (format_ == Format::json) {
    line = rows_ == 1 ? "[\n{" : ",\n{";
    for (size_t index = 0; index < row.size(); ++index)
      line.append(json_keys_[index]) += json_text(row[index]);
    return put(terminal_, line += '}');
  }
  std::vector<std::string> texts;
  for (size_t index = 0; index < row.size(); ++index) {
    const Unit unit = columns_[index].unit;
    const std::string text = cell_text(row[index], unit);
    texts.push_back(printable(unit == Unit::raw ? text : clipped(text, kLongestLabel)));
    unrecorded_ |= is_measure(unit) && std::holds_alternative<std::monostate>(row[index]);
    const bool words = std::holds_alternative<std::string>(row[index]) && !is_measure(unit);
    if (words && widths_.empty()) numeric_[index] = false;
  }
  if (!widths_.empty()) return print_aligned(texts, Style::plain);
  waiting_.push_back(std::move(texts));
  if (waiting_.size() == kRowsToMeasure) lay_out();
}

bool TableWriter::finish() {
  if (format_ == Format::json) put(terminal_, rows_ == 0 ? "[]\n" : "\n]\n");
  if (format_ == Format::table && widths_.empty()) lay_out();
  return unrecorded_;
}

// Fixes the widths, narrowing the widest labels until the table fits, and prints what has waited.
void TableWriter::lay_out() {
  std::vector<std::string> headings;
  for (size_t index = 0; index < columns_.size(); ++index) {
    headings.push_back(columns_[index].heading);
    size_t width = text_width(headings.back());
    for (const auto& texts : waiting_) width = std::max(width, text_width(texts[index]));
    widths_.push_back(std::min(width, kWidestPadding));
  }
  size_t total = std::accumulate(widths_.begin(), widths_.end(), kGap * widths_.size()) - kGap;
  for (; total > terminal_.width(); --total) {
    size_t* widest = nullptr;
    for (size_t index = 0; index < widths_.size(); ++index) {
      if (!may_clip(columns_[index].unit) || numeric_[index]) continue;
      if (widths_[index] > (widest == nullptr ? kNarrowestLabel : *widest)) widest = &widths_[index];
    }
    if (widest == nullptr) break;
    --*widest;
  }
  print_aligned(headings, Style::bold);
  for (const auto& texts : waiting_) print_aligned(texts, Style::plain);
  waiting_.clear();
}

void TableWriter::print_aligned(const std::vector<std::string>& texts, Style style) const {
  std::string line;
  for (size_t index = 0; index < texts.size(); ++index) {
    const bool clip =
        may_clip(columns_[index].unit) && !numeric_[index] && terminal_.width() != Terminal::kUnlimited;
    const std::string text = clip ? clipped(texts[index], widths_[index]) : texts[index];
    const size_t padding = widths_[index] - std::min(widths_[index], text_width(text));
    if (numeric_[index]) line.append(padding, ' ');
    line += text;
    if (index + 1 < texts.size()) line.append(numeric_[index] ? kGap : padding + kGap, ' ');
  }
  terminal_.write(line, style);
  put(terminal_, "\n");
}

void print_unrecorded_legend(const Terminal& terminal) {
  terminal.paragraph(
      fmt::format("{}: not recorded, or none seen by a source that cannot prove there were none.",
                  kUnrecorded),
      Style::dim);
}

Row current_row(const store::Statement& statement) {
  Row row(statement.columns());
  for (int column = 0; Cell & cell : row) {
    switch (sqlite3_column_type(statement.handle(), column)) {
      case SQLITE_INTEGER: cell = statement.integer(column); break;
      case SQLITE_FLOAT: cell = statement.real(column); break;
      case SQLITE_TEXT: cell = statement.text(column); break;
      case SQLITE_BLOB:
        for (auto& digits = cell.emplace<std::string>(); const unsigned char byte : statement.text(column)) {
          digits += fmt::format("{:02x}", byte);
        }
        break;
      default: break;
    }
    ++column;
  }
  return row;
}

void print_rows(store::Statement& statement, const Terminal& terminal, Format format, Values values) {
  print_remaining_rows(statement, statement.step(), terminal, format, values);
}

void print_remaining_rows(store::Statement& statement, bool on_a_row, const Terminal& terminal, Format format,
                          Values values) {
  std::vector<Column> columns;
  for (int column = 0; column < statement.columns(); ++column) {
    const std::string name(statement.column_name(column));
    columns.push_back(values == Values::readable ? readable_column(name) : Column{name});
  }
  TableWriter table(terminal, format, std::move(columns));
  for (; on_a_row; on_a_row = statement.step()) table.add(current_row(statement));
  if (table.finish()) print_unrecorded_legend(terminal);
}

}  // namespace uvmprof::report
