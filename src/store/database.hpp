// A thin typed layer over SQLite. Every failure throws Error.
#pragma once

#include <concepts>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>

#include "base/enum_words.hpp"
#include "base/id.hpp"

struct sqlite3;
struct sqlite3_stmt;

namespace uvmprof::store {

class Statement {
 public:
  explicit Statement(sqlite3_stmt* handle) : handle_(handle) {}

  // Starts the statement again with these values for ?1, ?2 and so on. Text is copied.
  template <typename... Values>
  Statement& bind(const Values&... values) {
    reset();
    [[maybe_unused]] int position = 0;
    (bind_at(++position, values), ...);
    return *this;
  }

  template <typename... Values>
  void run(const Values&... values) {
    bind(values...);
    while (step()) {
    }
  }

  // Moves to the next row; false after the last.
  bool step();

  int columns() const;
  std::string_view column_name(int column) const;
  // The position of a named column.
  int column(std::string_view name) const;

  bool is_null(int column) const;
  int64_t integer(int column) const;
  double real(int column) const;
  std::string text(int column) const { return std::string(view(column)); }
  // Valid until the next step.
  std::string_view view(int column) const;
  std::optional<int64_t> optional_integer(int column) const;

  sqlite3_stmt* handle() const { return handle_.get(); }

 private:
  struct Finalize {
    void operator()(sqlite3_stmt* handle) const;
  };

  void reset();
  void bind_at(int position, std::nullopt_t);
  void bind_at(int position, int64_t value);
  void bind_at(int position, double value);
  void bind_at(int position, std::string_view value);

  void bind_at(int position, std::integral auto value) { bind_at(position, static_cast<int64_t>(value)); }
  void bind_at(int position, HasWords auto value) { bind_at(position, std::string_view(word(value))); }

  template <typename Table, typename Number>
  void bind_at(int position, Id<Table, Number> id) {
    id ? bind_at(position, id.value) : bind_at(position, std::nullopt);
  }

  template <typename Value>
  void bind_at(int position, const std::optional<Value>& value) {
    value ? bind_at(position, *value) : bind_at(position, std::nullopt);
  }

  std::unique_ptr<sqlite3_stmt, Finalize> handle_;
};

// A path as SQLite's URIs spell it.
std::string file_uri(const std::string& path);

// One connection, for one thread at a time.
class Database {
 public:
  enum class Mode { read_only, read_write };

  Database(const std::string& path, Mode mode);

  // Runs any number of statements.
  void execute(std::string_view sql);
  Statement prepare(std::string_view sql) const;

  template <typename... Values>
  Statement query(std::string_view sql, const Values&... values) const {
    Statement statement = prepare(sql);
    statement.bind(values...);
    return statement;
  }

  // The first column of the first row, unless it is NULL or there is no row.
  template <typename... Values>
  std::optional<int64_t> integer(std::string_view sql, const Values&... values) const {
    Statement statement = query(sql, values...);
    return statement.step() ? statement.optional_integer(0) : std::nullopt;
  }

  // The same of an id; none for NULL or no row.
  template <typename RowId, typename... Values>
  RowId id(std::string_view sql, const Values&... values) const {
    return RowId(integer(sql, values...).value_or(0));
  }

  bool is_in_transaction() const;

  // Another connection, for another thread, to a file that this one wrote and will not change meanwhile. None
  // if there are uncommitted changes, or the file has no name or no longer that name.
  std::optional<Database> second_reader() const;

  sqlite3* handle() const { return handle_.get(); }

 private:
  struct Close {
    void operator()(sqlite3* handle) const;
  };

  std::unique_ptr<sqlite3, Close> handle_;
};

}  // namespace uvmprof::store
