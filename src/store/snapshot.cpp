#include "store/snapshot.hpp"

#include <sqlite3.h>

namespace uvmprof::store {

Snapshot::Snapshot(Database& writer) : writer_(writer) {
  const char* path = sqlite3_db_filename(writer.handle(), "main");
  int has_moved = 0;
  sqlite3_file_control(writer.handle(), "main", SQLITE_FCNTL_HAS_MOVED, &has_moved);
  if (path == nullptr || *path == '\0' || has_moved != 0) return;
  // A number, unlike OFF, can be undone inside a transaction.
  writer.execute("COMMIT; BEGIN; PRAGMA main.cache_spill = 2000000000");
  reader_.emplace(path, Database::Mode::read_only);
}

Snapshot::~Snapshot() {
  sqlite3_exec(writer_.handle(), "PRAGMA main.cache_spill = 1", nullptr, nullptr, nullptr);
}

}  // namespace uvmprof::store
