#include "store/bulk_writer.hpp"

#include <sqlite3.h>

#include <utility>

namespace uvmprof::store {
namespace {

constexpr size_t kRowsPerStatement = 64;
// Linking waits when SQLite falls this far behind, which bounds memory.
constexpr size_t kMostQueuedBatches = 32;

}  // namespace

BulkWriter::BulkWriter(Database& database)
    : database_(database), inserter_(kMostQueuedBatches, [this](const Table::Rows& rows) { insert(rows); }) {}

BulkWriter::Table& BulkWriter::table(const std::string& name, const std::string& on_conflict) {
  Table& table = tables_.emplace_back();
  table.writer_ = this;
  table.name_ = name;
  table.on_conflict_ = on_conflict;
  return table;
}

BulkWriter::Table& BulkWriter::numbered_table(const std::string& name, int64_t highest_id) {
  Table& numbered = table(name);
  numbered.highest_id_ = highest_id;
  return numbered;
}

void BulkWriter::submit(Table& table) {
  table.rows_.table = &table;
  table.rows_ = inserter_.submit(std::exchange(table.rows_, {}));
  table.rows_.cells.clear();
  table.rows_.texts.clear();
}

void BulkWriter::finish() {
  for (Table& table : tables_) {
    if (!table.rows_.cells.empty()) submit(table);
  }
  inserter_.finish();
  statements_.clear();
}

BulkWriter::Insert& BulkWriter::statement(const Table::Rows& rows, size_t count) {
  const std::pair key(rows.table, count);
  if (const auto known = statements_.find(key); known != statements_.end()) return known->second;
  std::string row = "(?";
  for (size_t column = 1; column < rows.columns; ++column) row += ",?";
  // OR FAIL spares SQLite the statement journal that undoing a many-row insert would need.
  std::string sql = "INSERT OR FAIL INTO " + rows.table->name_ + " VALUES " + row + ")";
  for (size_t more = 1; more < count; ++more) sql += "," + row + ")";
  Insert insert{database_.prepare(sql + " " + rows.table->on_conflict_),
                std::vector<Table::Cell>(count * rows.columns)};
  return statements_.emplace(key, std::move(insert)).first->second;
}

void BulkWriter::insert(const Table::Rows& rows) {
  std::optional<int64_t>& highest_id = rows.table->highest_id_;
  const Table::Cell* next = rows.cells.data();
  for (size_t left = rows.cells.size() / rows.columns; left > 0;) {
    const size_t count = left >= kRowsPerStatement ? kRowsPerStatement : 1;
    auto& [insert, bound] = statement(rows, count);
    sqlite3_stmt* handle = insert.bind().handle();
    int position = 0;
    for (size_t row = 0; row < count; ++row) {
      for (size_t column = 0; column < rows.columns; ++column) {
        Table::Cell cell = *next++;
        if (column == 0 && highest_id) {
          const int64_t before = std::exchange(*highest_id, std::max(*highest_id, cell.number));
          // Left to pick the next id itself, SQLite appends without searching the table.
          if (cell.number == before + 1) cell = Table::cell(std::nullopt);
        }
        if (std::exchange(bound[position++], cell) == cell) continue;
        if (cell.text == &Table::kIntegerMarker) {
          sqlite3_bind_int64(handle, position, cell.number);
        } else {
          sqlite3_bind_text(handle, position, cell.text, static_cast<int>(cell.number), SQLITE_STATIC);
        }
      }
    }
    insert.step();
    left -= count;
  }
}

}  // namespace uvmprof::store
