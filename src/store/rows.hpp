// Rows as structs. Members are matched to columns by name, once, when the statement is prepared.
//
//   struct Site {
//     SiteId id;
//     std::string file;
//     std::optional<int64_t> line;
//     UVMPROF_COLUMNS(id, file, line)
//   };
//   for (const Site& site : store::rows<Site>(database, "SELECT * FROM sites WHERE file = ?", file)) ...
//
// A member is a number, a bool, an id, a string, an enumeration with words, or an optional of one of those.
// NULL gives a member its default, so one whose NULL means "not recorded" must be an optional.
#pragma once

#include <array>
#include <iterator>
#include <tuple>
#include <vector>

#include "store/database.hpp"

#define UVMPROF_COLUMNS(...)                                         \
  static constexpr std::string_view names() { return #__VA_ARGS__; } \
  auto columns() { return std::tie(__VA_ARGS__); }                   \
  auto columns() const { return std::tie(__VA_ARGS__); }

namespace uvmprof::store {

// The position in the statement of each name in a list such as "id, file, line".
std::vector<int> column_positions(const Statement& statement, std::string_view names);

template <typename Value>
void read_column(const Statement& row, int column, Value& value) {
  if constexpr (std::is_same_v<Value, std::string>) {
    value = row.view(column);
  } else if constexpr (std::is_floating_point_v<Value>) {
    value = row.real(column);
  } else if constexpr (HasWords<Value>) {
    value = from_word<Value>(row.view(column)).value_or(Value{});
  } else {
    value = static_cast<Value>(row.integer(column));
  }
}

template <typename Value>
void read_column(const Statement& row, int column, std::optional<Value>& value) {
  if constexpr (std::is_same_v<Value, int64_t>) {
    value = row.optional_integer(column);
  } else if constexpr (HasWords<Value>) {
    value = from_word<Value>(row.view(column));
  } else if (row.is_null(column)) {
    value.reset();
  } else {
    read_column(row, column, value.emplace());
  }
}

// A prepared statement, and the range of its rows. A row is valid until the next is read.
template <typename Row>
class Query {
 public:
  Query(const Database& database, std::string_view sql)
      : statement_(database.prepare(sql)), positions_(column_positions(statement_, Row::names())) {}

  // Starts again, with these values for ?1, ?2 and so on.
  template <typename... Values>
  Query& bind(const Values&... values) {
    statement_.bind(values...);
    return *this;
  }

  // Null after the last.
  Row* next() {
    if (!statement_.step()) return nullptr;
    const int* position = positions_.data();
    std::apply([&](auto&... members) { (read_column(statement_, *position++, members), ...); },
               row_.columns());
    return &row_;
  }

  std::vector<Row> all() {
    std::vector<Row> rows;
    while (Row* row = next()) rows.push_back(std::move(*row));
    return rows;
  }

  std::optional<Row> first() {
    Row* row = next();
    return row != nullptr ? std::optional(std::move(*row)) : std::nullopt;
  }

  struct Iterator {
    Query* query;
    Row* row;

    Row& operator*() const { return *row; }
    void operator++() { row = query->next(); }
    bool operator==(std::default_sentinel_t /*end*/) const { return row == nullptr; }
  };
  Iterator begin() { return {this, next()}; }
  std::default_sentinel_t end() { return {}; }

 private:
  Statement statement_;
  std::vector<int> positions_;
  Row row_{};
};

template <typename Row, typename... Values>
Query<Row> rows(const Database& database, std::string_view sql, const Values&... values) {
  Query<Row> query(database, sql);
  query.bind(values...);
  return query;
}

// For a struct that names its table in `kTable`.
template <typename Row>
Query<Row> whole_table(const Database& database) {
  return {database, "SELECT " + std::string(Row::names()) + " FROM " + Row::kTable};
}

template <typename Row>
void clear_table(Database& database) {
  database.execute(std::string("DELETE FROM ") + Row::kTable);
}

// Hides the table behind an empty temporary one, which even a read-only connection can fill.
template <typename Row>
void shadow_table(Database& database) {
  const std::string table = Row::kTable;
  database.execute("DROP VIEW IF EXISTS temp." + table + "; CREATE TEMP TABLE " + table + " (" +
                   std::string(Row::names()) + ")");
}

// "INSERT OR FAIL INTO t (a, b) VALUES (?,?),(?,?)"
std::string insert_sql(std::string_view table, std::string_view columns, size_t rows = 1);

// For a few rows of a struct that names its table in `kTable`. Returns the row's id.
template <typename Row>
int64_t insert(const Database& database, const Row& row) {
  Statement statement = database.prepare(insert_sql(Row::kTable, Row::names()));
  std::apply([&](const auto&... members) { statement.run(members...); }, row.columns());
  return database.integer("SELECT last_insert_rowid()").value();
}

}  // namespace uvmprof::store
