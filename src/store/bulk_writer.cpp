#include "store/bulk_writer.hpp"

#include <fmt/core.h>
#include <sqlite3.h>

namespace uvmprof::store {

// The caller waits when SQLite falls this far behind, which bounds memory.
constexpr size_t kMostQueuedBatches = 48;

void ManyRowInsert::bind(Cell cell) {
  const auto position = static_cast<int>(added_);
  if (cell.text == &kIntegerMarker) {
    sqlite3_bind_int64(statement_.handle(), position, cell.number);
  } else {
    sqlite3_bind_text(statement_.handle(), position, cell.text, static_cast<int>(cell.number), SQLITE_STATIC);
  }
}

BulkWriter::BulkWriter(Database& database)
    : database_(database),
      worker_(kMostQueuedBatches, [](std::function<void()>& job) { std::exchange(job, {})(); }) {}

int64_t BulkWriter::highest_id(std::string_view table) const {
  return database_.integer(fmt::format("SELECT max(id) FROM {}", table)).value_or(0);
}

void BulkWriter::finish() {
  for (const std::function<void()>& flush : flushes_) flush();
  worker_.finish();
}

}  // namespace uvmprof::store
