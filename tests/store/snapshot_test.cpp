#include "store/snapshot.hpp"

#include <gtest/gtest.h>

#include "base/files.hpp"
#include "support/scratch.hpp"

namespace uvmprof::store {
namespace {

constexpr const char* kAddFarMoreThanTheCacheHolds =
    "WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 500) INSERT INTO t SELECT zeroblob(4000) "
    "FROM n";

TEST(Snapshot, TheFileStaysAsItWasOnlyWhileTheSnapshotIsRead) {
  const test::Scratch scratch;
  const std::string path = scratch.path() + "/a?b#c%20.db";
  Database writer(path, Database::Mode::read_write);
  writer.execute(
      "PRAGMA journal_mode = OFF; PRAGMA cache_size = 10; BEGIN; CREATE TABLE t (x); INSERT INTO t VALUES "
      "(1)");
  std::optional<std::string> before;
  {
    const Snapshot snapshot(writer);
    ASSERT_TRUE(snapshot.is_independent());
    before = read_file(path);
    writer.execute(kAddFarMoreThanTheCacheHolds);
    EXPECT_TRUE(read_file(path) == before);
    EXPECT_EQ(snapshot.reader().integer("SELECT count(*) FROM t"), 1);
    EXPECT_EQ(writer.integer("SELECT count(*) FROM t"), 501);
  }
  writer.execute(kAddFarMoreThanTheCacheHolds);
  EXPECT_FALSE(read_file(path) == before);
}

TEST(Snapshot, ADatabaseWithoutAFileIsItsOwnReader) {
  for (const char* name : {"", ":memory:"}) {
    Database writer(name, Database::Mode::read_write);
    const Snapshot snapshot(writer);
    EXPECT_FALSE(snapshot.is_independent());
    EXPECT_EQ(&snapshot.reader(), &writer);
  }
}

TEST(Snapshot, AFolderThatWasRenamedMeanwhileIsNoError) {
  const test::Scratch scratch;
  std::filesystem::create_directory(scratch.path() + "/running");
  Database writer(scratch.path() + "/running/a.db", Database::Mode::read_write);
  writer.execute("PRAGMA journal_mode = OFF; BEGIN; CREATE TABLE t AS SELECT 7");
  std::filesystem::rename(scratch.path() + "/running", scratch.path() + "/done");
  EXPECT_EQ(Snapshot(writer).reader().integer("SELECT * FROM t"), 7);
}

}  // namespace
}  // namespace uvmprof::store
