#include "analysis/conclude.hpp"

#include <future>

#include "analysis/crash/crashes.hpp"
#include "analysis/findings/findings.hpp"
#include "analysis/totals/totals.hpp"
#include "base/error.hpp"
#include "store/schema.hpp"
#include "store/snapshot.hpp"
#include "store/trust.hpp"

namespace uvmprof::analysis {

namespace {

// Until a stage has finished, the profile says so, even if uvmprof is killed.
void mark_stages_unfinished(store::Database& database) {
  database.execute(R"(
      DELETE FROM _doubts WHERE kind = 'unfinished_analysis';
      INSERT INTO _doubts (kind, count, detail)
      SELECT 'unfinished_analysis', 1, column1 FROM (VALUES ('totals'), ('crashes'), ('findings')))");
}

void note_failure(store::Database& database, std::string_view stage, const std::exception& error) {
  database
      .prepare(
          "UPDATE _doubts SET detail = detail || ': ' || ?2 WHERE kind = 'unfinished_analysis' AND detail "
          "GLOB ?1")
      .run(stage, cause_of(error));
}

template <typename Work>
void run_stage(store::Database& database, std::string_view stage, const Work& work) {
  database.execute("SAVEPOINT stage");
  try {
    work();
    database.prepare("DELETE FROM _doubts WHERE kind = 'unfinished_analysis' AND detail = ?1").run(stage);
  } catch (const std::exception& error) {
    // A full disk makes SQLite undo the whole transaction.
    if (!database.is_in_transaction()) throw;
    database.execute("ROLLBACK TO stage");
    note_failure(database, stage, error);
  }
  database.execute("RELEASE stage");
}

void run_stages(store::Database& database) {
  store::execute_schema(database, "indexes");
  // Findings and totals each read every group, and the user is waiting.
  const store::Snapshot linked(database);
  auto found =
      std::async(linked.is_independent() ? std::launch::async | std::launch::deferred : std::launch::deferred,
                 [&] { return findings::find(linked.reader()); });
  run_stage(database, "totals", [&] {
    store::execute_schema(database, "totals/");
    add_totals(database);
    store::execute_schema(database, "comparison");
  });
  run_stage(database, "crashes", [&] { crash::explain_crashes(database); });
  run_stage(database, "findings", [&] { findings::replace_findings(database, found.get()); });
}

}  // namespace

void conclude(store::Database& database) {
  mark_stages_unfinished(database);
  run_stages(database);
}

void publish_and_conclude(store::NewProfile& profile) {
  store::Database& database = profile.database();
  mark_stages_unfinished(database);
  profile.publish();
  try {
    database.execute("BEGIN");
    run_stages(database);
    database.execute("COMMIT");
  } catch (const std::exception& error) {
    if (database.is_in_transaction()) database.execute("ROLLBACK");
    note_failure(database, "*", error);
  }
}

void require_conclusion(store::NewProfile& profile) {
  const store::Trust trust(profile.database());
  if (const store::Doubt* failed = trust.find(store::Effect::analysis))
    throw Error(profile.path() + " is written. " + failed->sentence(), failed->remedy);
}

}  // namespace uvmprof::analysis
