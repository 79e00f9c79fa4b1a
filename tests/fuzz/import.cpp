// The input picks a well-formed foreign file with its first byte, and then damages it, four bytes a step.
// Changing the file's own bytes would mostly test SQLite.
#include "import/import.hpp"

#include <fmt/core.h>

#include "base/error.hpp"
#include "base/files.hpp"
#include "fuzz/fuzz.hpp"
#include "fuzz/pipeline.hpp"

using namespace uvmprof;

namespace {

constexpr size_t kMostSteps = 16;
constexpr const char* kFiles[] = {"nsight_export.sql", "nvprof_file.sql"};

// {0} is a table, {1} a column of it, {2} a condition on its rows and {3} a small number.
constexpr const char* kDamage[] = {"UPDATE {0} SET {1} = NULL WHERE {2}",
                                   "UPDATE {0} SET {1} = {3} WHERE {2}",
                                   "UPDATE {0} SET {1} = -{3} WHERE {2}",
                                   "UPDATE {0} SET {1} = 1 << {3} WHERE {2}",
                                   "UPDATE {0} SET {1} = {1} + (1 << {3}) WHERE {2}",
                                   "UPDATE {0} SET {1} = 9223372036854775807 - {3} WHERE {2}",
                                   "UPDATE {0} SET {1} = -1e300 WHERE {2}",
                                   "UPDATE {0} SET {1} = zeroblob({3}) WHERE {2}",
                                   "UPDATE {0} SET {1} = substr({1}, {3} % 8) || x'ff1b' WHERE {2}",
                                   "INSERT INTO {0} SELECT * FROM {0} WHERE {2} LIMIT 4",
                                   "DELETE FROM {0} WHERE {2}",
                                   "ALTER TABLE {0} DROP COLUMN {1}",
                                   "DROP TABLE {0}"};

void damage(store::Database& file, const uint8_t* step) try {
  constexpr const char* kColumn = R"(
      WITH c AS (SELECT t.name AS owner, c.name FROM sqlite_schema t, pragma_table_info(t.name) c)
      SELECT * FROM c LIMIT 1 OFFSET ?1 % max(1, (SELECT count(*) FROM c)))";
  store::Statement column = file.query(kColumn, step[0]);
  if (!column.step()) return;
  const std::string rows = step[2] % 4 == 0 ? "1" : fmt::format("rowid % 3 = {}", step[2] % 3);
  const std::string sql = fmt::format(fmt::runtime(kDamage[step[1] % std::size(kDamage)]), column.text(0),
                                      column.text(1), rows, step[3] % 64);
  column.bind(0);  // a statement in progress would keep the table from being dropped
  file.execute(sql);
} catch (const Error&) {
  // A constraint stood in the way.
}

}  // namespace

std::vector<std::string> seeds() { return {"0the first file", "1the second file", "0", "1"}; }

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  if (size == 0) return 0;
  const test::Scratch folder;
  const std::string path = folder.path() + "/foreign.sqlite";
  store::Database file(path, store::Database::Mode::read_write);
  file.execute("PRAGMA synchronous = OFF; BEGIN");
  file.execute(read_file(std::string(UVMPROF_SOURCE_DIR "/tests/compare/") + kFiles[data[0] % 2]).value());
  for (size_t step = 0; step < std::min(kMostSteps, (size - 1) / 4); ++step)
    damage(file, data + 1 + 4 * step);
  file.execute("COMMIT");
  const auto feed = [&](analysis::ProfileBuilder& builder) {
    std::vector<analysis::ProfileBuilder::Process> processes;
    try {
      import::read_trace(path, import::Order::sorted, [&](size_t process, std::span<const std::byte> records) {
        if (process == processes.size()) processes.push_back(builder.add_process());
      builder.feed(processes[process], records);
    });
  } catch (const Error& refusal) {
    // Only a damaged file may be refused, and the message must name it.
    if (size < 5 || std::string_view(refusal.what()).find(path) == std::string_view::npos) throw;
  }
};
test::make_profile(feed);
return 0;
}
