#include "store/schema.hpp"

#include <fmt/core.h>

namespace uvmprof::store {

void execute_schema(Database& database, std::string_view prefix) {
  for (const EmbeddedFile& file : schema_files()) {
    if (file.name.starts_with(prefix)) database.execute(file.text);
  }
}

void create_schema(Database& database) {
  database.execute(
      fmt::format("PRAGMA application_id = {}; PRAGMA user_version = {};", kApplicationId, kFormatVersion));
  execute_schema(database, "tables");
  execute_schema(database, "views/");
}

}  // namespace uvmprof::store
