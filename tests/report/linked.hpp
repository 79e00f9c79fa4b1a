#pragma once

#include <fstream>
#include <sstream>

#include "analysis/conclude.hpp"
#include "captured.hpp"
#include "profile/schema.hpp"
#include "report/table.hpp"

namespace uvmprof::test {

// The profile of linked.sql, concluded after `changes` have been run on it.
inline store::Database linked_profile(std::string_view changes = "", const std::string& path = ":memory:") {
  std::ostringstream sql;
  sql << std::ifstream(UVMPROF_SOURCE_DIR "/tests/report/linked.sql").rdbuf() << changes;
  store::Database database(path, store::Database::Mode::read_write);
  database.execute("BEGIN");
  profile::create_schema(database);
  database.execute(sql.str());
  analysis::conclude(database);
  database.execute("COMMIT");
  return database;
}

// A query's rows as CSV, without the header.
inline std::string csv_rows(const store::Database& database, std::string_view query) {
  store::Statement rows = database.prepare(query);
  const std::string text = captured([&](std::FILE* out) {
    report::print_rows(rows, report::Terminal(out), report::Format::csv, report::Values::raw);
  });
  return text.substr(text.find('\n') + 1);
}

}  // namespace uvmprof::test
