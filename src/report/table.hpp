// Rows, printed as a table for people or as CSV or JSON for programs. Memory does not grow with the rows.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "report/terminal.hpp"
#include "store/database.hpp"

namespace uvmprof::report {

enum class Format { table, csv, json };

// From "table", "csv" or "json".
Format format_named(std::string_view word);

// How a table shows a column. CSV and JSON always hold the values as they are.
enum class Unit {
  raw,       // as it is; NULL shows as NULL
  label,     // as it is, clipped to fit; NULL shows as "-"
  function,  // a label that loses its parameters and long template arguments
  path,      // a label that loses its folders
  address,   // hexadecimal
  count,     // this and the rest are measures: NULL shows as not recorded
  bytes,
  duration,  // of nanoseconds
  share,     // of 1
};

struct Column {
  std::string name;  // in CSV and JSON
  Unit unit = Unit::raw;
  std::string heading;  // in a table; the name if empty
};

// The unit and heading that a name such as paging_ns, to_host_bytes, kernel or file implies.
Column readable_column(std::string_view name);

// Nothing to show, where NULL would wrongly read as not recorded.
struct Blank {
  bool operator==(const Blank&) const = default;
};

using Cell = std::variant<std::monostate, int64_t, double, std::string, Blank>;
using Row = std::vector<Cell>;

class TableWriter {
 public:
  TableWriter(const Terminal& terminal, Format format, std::vector<Column> columns);

  void add(const Row& row);
  // Call once, after the last row. Returns whether a table showed a measure as not recorded.
  bool finish();

 private:
  void lay_out();
  void print_aligned(const std::vector<std::string>& texts, Style style) const;

  Terminal terminal_;
  Format format_;
  std::vector<Column> columns_;
  std::vector<std::string> json_keys_;
  std::vector<std::vector<std::string>> waiting_;  // a table's first rows, from which it takes its widths
  std::vector<size_t> widths_;
  std::vector<bool> numeric_;
  int64_t rows_ = 0;
  bool unrecorded_ = false;
};

// Says what the mark for "not recorded" means; for after the tables whose finish() returned true.
void print_unrecorded_legend(const Terminal& terminal);

// The statement's current row. A blob becomes hexadecimal text.
Row current_row(const store::Statement& statement);

enum class Values { raw, readable };

// Prints all the rows of a statement, with the legend if it is needed.
void print_rows(store::Statement& statement, const Terminal& terminal, Format format, Values values);
// The same, after its first step().
void print_remaining_rows(store::Statement& statement, bool on_a_row, const Terminal& terminal, Format format,
                          Values values);

}  // namespace uvmprof::report
