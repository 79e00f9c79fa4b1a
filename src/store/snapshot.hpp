#pragma once

#include "store/database.hpp"

namespace uvmprof::store {

// A second connection to what a database holds now, for another thread to read while the first goes on
// writing. The writer's changes stay in its memory meanwhile, so the file does not change and needs no lock.
class Snapshot {
 public:
  // `writer` is in a transaction, if it has a file, and must not commit until the snapshot is gone.
  explicit Snapshot(Database& writer);
  ~Snapshot();

  // A database whose file has no name, or no longer that name, cannot be opened again: reader() is the
  // writer.
  bool is_independent() const { return reader_.has_value(); }
  const Database& reader() const { return reader_ ? *reader_ : writer_; }

 private:
  Database& writer_;
  std::optional<Database> reader_;
};

}  // namespace uvmprof::store
