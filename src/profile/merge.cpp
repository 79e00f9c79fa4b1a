// Copies the tables of schema/tables.sql, adding to each id the highest one that its table held before. Which
// columns hold ids is read from the REFERENCES clauses there. Everything else is derived again.
#include "profile/merge.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <vector>

#include "base/error.hpp"
#include "base/words.hpp"
#include "profile/file.hpp"
#include "profile/schema.hpp"
#include "profile/upgrade.hpp"
#include "store/inputs.hpp"

namespace uvmprof::profile {
namespace {

// Every file is checked before the first is copied.
void require_distinct_profiles(std::span<const std::string> paths) {
  std::map<std::optional<std::pair<dev_t, ino_t>>, std::string_view> seen;
  for (const std::string& path : paths) {
    open_profile(path, Reading::totals);
    if (const auto [first, added] = seen.try_emplace(store::file_identity(path), path); !added) {
      throw Error(fmt::format("{} and {} are the same file", first->second, path),
                  "Name each profile once, or its events would count twice.");
    }
  }
}

void copy_attached(const TableColumns& tables, store::Database& merged) {
  std::map<std::string, int64_t> offsets;
  for (const auto& [table, columns] : tables) {
    if (columns.front().name != "id") continue;
    offsets[table] = merged.integer("SELECT max(id) FROM main." + table).value_or(0);
  }
  for (const auto& [table, columns] : tables) {
    const auto value = [&](const TableColumn& column) {
      return fmt::format("\"{}\"{}", column.name,
                         column.id_table.empty() ? "" : fmt::format(" + {}", offsets.at(column.id_table)));
    };
    // Only rows without an id can collide: the source lines that several runs share.
    merged.execute(fmt::format("INSERT OR {} INTO main.{} SELECT {} FROM {}",
                               offsets.contains(table) ? "FAIL" : "IGNORE", table, joined(columns, value),
                               upgraded_table(merged, "input", table)));
  }
}

}  // namespace

void merge_profiles(std::span<const std::string> paths, store::Database& merged,
                    const std::function<void(size_t)>& on_progress) {
  require_distinct_profiles(paths);
  const TableColumns tables = tables_in("tables.sql");
  for (size_t done = 0; const std::string& path : paths) {
    try {
      merged.prepare("ATTACH ?1 AS input").run(store::file_uri(path) + "?mode=ro&immutable=1");
      copy_attached(tables, merged);
      merged.execute("COMMIT; DETACH input; BEGIN");
    } catch (const Error& error) {
      throw Error(fmt::format("cannot merge {}: {}", path, error.what()), error.next_step());
    }
    if (on_progress) on_progress(++done);
  }
}

store::Database merged_profiles(std::span<const std::string> paths) {
  store::Database merged("", store::Database::Mode::read_write);
  merged.execute("PRAGMA page_size = 16384; PRAGMA journal_mode = OFF; PRAGMA cache_size = -32768; BEGIN");
  create_schema(merged);
  merge_profiles(paths, merged);
  merged.execute("COMMIT; PRAGMA journal_mode = MEMORY; BEGIN");
  return merged;
}

}  // namespace uvmprof::profile
