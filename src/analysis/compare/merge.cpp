// Copies the tables of schema/tables.sql, adding to each id the highest one that its table held before. Which
// columns hold ids is read from the REFERENCES clauses there. Everything else is derived again.
#include "analysis/compare/merge.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <vector>

#include "analysis/conclude.hpp"
#include "base/error.hpp"
#include "store/inputs.hpp"
#include "store/profile.hpp"
#include "store/schema.hpp"

namespace uvmprof::analysis {
namespace {

struct Column {
  std::string name;
  std::string id_table;  // the table whose ids it holds, if any
};

using Tables = std::map<std::string, std::vector<Column>>;

Tables linked_tables() {
  store::Database blank(":memory:", store::Database::Mode::read_write);
  store::execute_schema(blank, "tables.sql");
  Tables tables;
  for (auto column = blank.query(R"(
           SELECT t.name, c.name, coalesce(k."table", iif(c.name = 'id', t.name, ''))
           FROM sqlite_schema t JOIN pragma_table_info(t.name) c
           LEFT JOIN pragma_foreign_key_list(t.name) k ON k."from" = c.name
           WHERE t.type = 'table' ORDER BY t.name, c.cid)");
       column.step();) {
    tables[column.text(0)].push_back({column.text(1), column.text(2)});
  }
  return tables;
}

// Every file is checked before the first is copied.
void require_distinct_profiles(std::span<const std::string> paths) {
  std::map<std::optional<std::pair<dev_t, ino_t>>, std::string_view> seen;
  for (const std::string& path : paths) {
    store::open_profile(path);
    if (const auto [first, added] = seen.try_emplace(store::file_identity(path), path); !added) {
      throw Error(fmt::format("{} and {} are the same file", first->second, path),
                  "Name each profile once, or its events would count twice.");
    }
  }
}

void copy_attached(const Tables& tables, store::Database& merged) {
  std::map<std::string, int64_t> offsets;
  for (const auto& [table, columns] : tables) {
    if (columns.front().name != "id") continue;
    offsets[table] = merged.integer("SELECT max(id) FROM main." + table).value_or(0);
  }
  for (const auto& [table, columns] : tables) {
    // An older file lacks the tables and columns added since.
    const std::vector<std::string> present = store::columns_of(merged, "input", table);
    if (present.empty()) continue;
    std::vector<std::string> values;
    for (const Column& column : columns) {
      const std::string offset =
          column.id_table.empty() ? "" : fmt::format(" + {}", offsets.at(column.id_table));
      values.push_back(std::ranges::count(present, column.name) == 0
                           ? "NULL"
                           : fmt::format("t.\"{}\"{}", column.name, offset));
    }
    // Only rows without an id can collide: the source lines that several runs share.
    merged.execute(fmt::format("INSERT {2} INTO main.{0} SELECT {1} FROM input.{0} t", table,
                               fmt::join(values, ", "), offsets.contains(table) ? "OR FAIL" : "OR IGNORE"));
  }
}

}  // namespace

void merge_profiles(std::span<const std::string> paths, store::Database& merged,
                    const std::function<void(size_t)>& on_progress) {
  require_distinct_profiles(paths);
  const Tables tables = linked_tables();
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
  store::create_schema(merged);
  merge_profiles(paths, merged);
  merged.execute("COMMIT; PRAGMA journal_mode = MEMORY; BEGIN");
  conclude(merged);
  merged.execute("COMMIT");
  return merged;
}

}  // namespace uvmprof::analysis
