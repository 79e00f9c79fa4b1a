#include "import/trace_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sqlite3.h>
#include <sys/stat.h>

#include <vector>

#include "base/embedded.hpp"
#include "base/error.hpp"
#include "base/handles.hpp"
#include "base/text.hpp"
#include "profile/schema.hpp"

namespace uvmprof {
std::span<const EmbeddedFile> import_files();
}

namespace uvmprof::import {
namespace {

constexpr int64_t kNewestNsightSchema = 3;
constexpr const char* kWhatIsRead =
    "Import reads the output of `nsys export --type sqlite` and of `nvprof -o`.";

std::string export_command(const std::string& report) {
  const size_t dot = report.find_last_of("./");
  const std::string stem = dot != std::string::npos && report[dot] == '.' ? report.substr(0, dot) : report;
  const std::string exported =
      shell_word(stem + (report.ends_with(".sqlite") ? ".export.sqlite" : ".sqlite"));
  return fmt::format("nsys export --type sqlite --output {0} {1} && uvmprof import {0} -o {2}", exported,
                     shell_word(report), shell_word(stem + ".db"));
}

// Returns the file's size.
int64_t require_sqlite_file(const std::string& path) {
  const FileDescriptor file(open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  struct stat status {};
  if (!file || fstat(file.get(), &status) != 0) {
    throw Error(fmt::format("cannot read {}: {}", path, errno_text()), "Check the file's name.");
  }
  if (!S_ISREG(status.st_mode)) throw Error(path + " is not a regular file", kWhatIsRead);
  if (status.st_size == 0) throw Error(path + " is empty", "Export or copy it again.");

  std::string start(32, '\0');
  if (read(file.get(), start.data(), start.size()) < 0) {
    throw Error(fmt::format("cannot read {}: {}", path, errno_text()));
  }
  if (start.starts_with("SQLite format 3")) return status.st_size;
  if (start.starts_with("NVIDIA Tegra Profiler") || path.ends_with(".nsys-rep") || path.ends_with(".qdrep")) {
    throw Error(path + " is an Nsight Systems report, which only nsys can read",
                "Run: " + export_command(path));
  }
  throw Error(path + " is not an SQLite file", kWhatIsRead);
}

// Only a plain table counts: a view or a virtual table in someone else's file could run without end.
bool has_table(const store::Database& trace, std::string_view name) {
  return trace
      .integer(
          "SELECT 1 FROM main.sqlite_schema WHERE type = 'table' AND rootpage > 0 AND name = ?1 COLLATE "
          "NOCASE",
          name)
      .has_value();
}

// Replaces an empty temporary table by a view, with the same columns, of the file's table of that name.
void show_through(store::Database& trace, const std::string& table, const std::string& path) {
  std::vector<std::string> columns;
  for (auto column = trace.query(R"(
           SELECT name, "notnull", lower(name) IN (SELECT lower(name) FROM pragma_table_info(?1, 'main'))
           FROM pragma_table_info(?1, 'temp'))",
                                 table);
       column.step();) {
    const std::string name = column.text(0);
    const bool present = column.integer(2) != 0;
    if (!present && column.integer(1) != 0) {
      throw Error(fmt::format("{} has a layout that this uvmprof does not know: {} has no column {}", path,
                              table, name),
                  "Install a newer uvmprof, or export the report with another version of nsys.");
    }
    columns.push_back(fmt::format("{}\"{}\"", present ? "" : "NULL AS ", name));
  }
  trace.execute(fmt::format("DROP TABLE temp.{0}; CREATE TEMP VIEW {0} AS SELECT {1} FROM main.{0}", table,
                            fmt::join(columns, ", ")));
}

void run_file(store::Database& trace, const std::string& name) {
  trace.execute(embedded_text(import_files(), "sql/" + name + ".sql"));
}

void declare_tables(store::Database& trace, const std::string& format, const std::string& path) {
  run_file(trace, format + "_tables");
  std::vector<std::string> tables;
  for (auto table = trace.query("SELECT name FROM temp.sqlite_schema"); table.step();) {
    tables.push_back(table.text(0));
  }
  for (const std::string& table : tables) {
    if (has_table(trace, table)) show_through(trace, table, path);
  }
}

void require_known_nsight_schema(const store::Database& trace, const std::string& path) {
  const std::optional<int64_t> major = trace.integer(R"(
      SELECT value FROM (SELECT * FROM EXPORT_META_DATA UNION ALL SELECT * FROM META_DATA_EXPORT)
      WHERE name = 'EXPORT_SCHEMA_VERSION_MAJOR')");
  if (major <= kNewestNsightSchema) return;
  throw Error(fmt::format("{} has export schema {}, and this uvmprof reads up to {}", path, *major,
                          kNewestNsightSchema),
              "Install a newer uvmprof, or export the report with an older nsys.");
}

std::string format_of(const store::Database& trace, const std::string& path) {
  if (trace.integer("PRAGMA application_id") == profile::kApplicationId) {
    throw Error(path + " is already a uvmprof profile", "Read it with: uvmprof report " + shell_word(path));
  }
  if (has_table(trace, "StringIds")) return "nsight";
  if (has_table(trace, "StringTable")) return "nvprof";
  throw Error(path + " is an SQLite file, but not from Nsight Systems or nvprof", kWhatIsRead);
}

void require_whole(const store::Database& trace, const std::string& path, int64_t file_bytes) {
  try {
    if (trace.integer("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size") <= file_bytes)
      return;
  } catch (const Error&) {
    // SQLite refuses a file that lacks whole pages. It would read a part of the last one as zeros.
  }
  throw Error(path + " is damaged or cut short", "Export or copy it again.");
}

}  // namespace

store::Database open_trace(const std::string& path) {
  const int64_t file_bytes = require_sqlite_file(path);
  store::Database trace(path, store::Database::Mode::read_only);
  sqlite3_db_config(trace.handle(), SQLITE_DBCONFIG_DEFENSIVE, 1, nullptr);
  sqlite3_db_config(trace.handle(), SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, nullptr);
  require_whole(trace, path, file_bytes);

  const std::string format = format_of(trace, path);
  // The main cache's size also bounds what each sort keeps in memory.
  trace.execute(
      "PRAGMA cache_size = -8192; PRAGMA temp.cache_size = -32768; PRAGMA temp.journal_mode = OFF; BEGIN");
  declare_tables(trace, format, path);
  if (format == "nsight") require_known_nsight_schema(trace, path);
  run_file(trace, "lookups");
  run_file(trace, format + "_views");
  run_file(trace, "events");
  return trace;
}

}  // namespace uvmprof::import
