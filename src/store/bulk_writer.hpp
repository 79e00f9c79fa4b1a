// Inserts rows on a thread of its own, many to a statement, so that linking and SQLite share the work.
#pragma once

#include <concepts>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/worker.hpp"
#include "store/database.hpp"

namespace uvmprof::store {

class BulkWriter {
 public:
  // The rows of one table that wait to be inserted.
  class Table {
   public:
    // One value for each column, in order. A `const char*` must be a literal, or null for NULL.
    template <typename... Values>
    void add(const Values&... values) {
      rows_.columns = sizeof...(Values);
      const size_t first = rows_.cells.size();
      rows_.cells.resize(first + sizeof...(Values));
      Cell* next = &rows_.cells[first];
      ((*next++ = cell(values)), ...);
      if (rows_.cells.size() >= kCellsPerBatch) writer_->submit(*this);
    }

   private:
    friend BulkWriter;
    static constexpr size_t kCellsPerBatch = 1 << 15;

    struct Cell {
      const char* text;  // or null for NULL, or the marker for an integer
      int64_t number;    // for text its length, or -1 if it ends with a NUL

      bool operator==(const Cell&) const = default;
    };
    static constexpr char kIntegerMarker = 0;

    struct Rows {
      const Table* table;
      size_t columns;
      std::vector<Cell> cells;
      std::vector<std::unique_ptr<const std::string>> texts;
    };

    static Cell cell(std::nullopt_t) { return {nullptr, 0}; }
    static Cell cell(const char* literal) { return {literal, -1}; }
    static Cell cell(std::integral auto number) { return {&kIntegerMarker, static_cast<int64_t>(number)}; }

    Cell cell(const std::string& text) {
      const std::string& kept = *rows_.texts.emplace_back(std::make_unique<const std::string>(text));
      return {kept.data(), std::ssize(kept)};
    }

    template <typename Value>
    Cell cell(const std::optional<Value>& value) {
      return value ? cell(*value) : cell(std::nullopt);
    }

    BulkWriter* writer_ = nullptr;
    std::string name_;
    std::string on_conflict_;
    mutable std::optional<int64_t> highest_id_;  // of a table whose first column is its rowid
    Rows rows_{};
  };

  // The database is the writer's alone from the first row until finish() returns.
  explicit BulkWriter(Database& database);

  // `on_conflict` is an upsert clause, if the table needs one.
  Table& table(const std::string& name, const std::string& on_conflict = {});

  // For a table whose first column is its rowid, and whose highest so far is `highest_id`.
  Table& numbered_table(const std::string& name, int64_t highest_id);

  // Inserts what is left. Throws if any insert failed, as adding rows may before that.
  void finish();

 private:
  struct Insert {
    Statement statement;
    std::vector<Table::Cell> bound;  // most columns repeat, and comparing is cheaper than binding again
  };

  void submit(Table& table);
  void insert(const Table::Rows& rows);
  Insert& statement(const Table::Rows& rows, size_t count);

  Database& database_;
  std::deque<Table> tables_;
  std::map<std::pair<const Table*, size_t>, Insert> statements_;
  Worker<Table::Rows> inserter_;
};

}  // namespace uvmprof::store
