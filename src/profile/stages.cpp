#include "profile/stages.hpp"

#include "base/error.hpp"

namespace uvmprof::profile {

void mark_unfinished(store::Database& database, std::span<const std::string_view> stages) {
  database.execute("DELETE FROM _doubts WHERE kind = 'unfinished_analysis'");
  for (const std::string_view stage : stages)
    database.prepare("INSERT INTO _doubts (kind, count, detail) VALUES ('unfinished_analysis', 1, ?)")
        .run(stage);
}

void note_failure(store::Database& database, const std::exception& error, std::string_view stages) {
  constexpr const char* kSql =
      "UPDATE _doubts SET detail = detail || ': ' || ?2 WHERE kind = 'unfinished_analysis' AND detail GLOB "
      "?1";
  database.prepare(kSql).run(stages, cause_of(error));
}

void run_stage(store::Database& database, std::string_view stage, const std::function<void()>& work) {
  database.execute("SAVEPOINT stage");
  try {
    work();
    database.prepare("DELETE FROM _doubts WHERE kind = 'unfinished_analysis' AND detail = ?1").run(stage);
  } catch (const std::exception& error) {
    // A full disk makes SQLite undo the whole transaction.
    if (!database.is_in_transaction()) throw;
    database.execute("ROLLBACK TO stage");
    note_failure(database, error, stage);
  }
  database.execute("RELEASE stage");
}

}  // namespace uvmprof::profile
