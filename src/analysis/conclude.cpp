#include "analysis/conclude.hpp"

#include <future>

#include "analysis/crash/crashes.hpp"
#include "analysis/findings/findings.hpp"
#include "analysis/totals/totals.hpp"
#include "base/error.hpp"
#include "profile/parts.hpp"
#include "profile/schema.hpp"
#include "profile/stages.hpp"
#include "profile/trust.hpp"

namespace uvmprof::analysis {
namespace {

constexpr auto kStages = std::to_array<std::string_view>({"totals", "crashes", "findings"});

// A failure to read the model is that of the stages that need it.
using Model = std::shared_future<profile::Model>;

Model model_of(const store::Database& database) {
  Model model = std::async(std::launch::deferred, profile::read_model, std::cref(database));
  model.wait();
  return model;
}

void run_stages(store::Database& database, const Model& model) {
  profile::execute_schema(database, "indexes");
  profile::run_stage(database, "crashes", [&] { crash::explain_crashes(database); });
  profile::run_stage(database, "findings", [&] { findings::write_findings(database, model.get()); });
  profile::run_stage(database, "totals", [&] {
    auto sums = std::async(totals::sum_up, std::cref(model.get()), totals::kMostStoredRows);
    profile::write_parts(database, model.get());
    const totals::Rollups rollups = sums.get();
    totals::write_totals(database, model.get(), rollups);
    totals::write_measures(database, model.get(), rollups);
  });
}

}  // namespace

void conclude(store::Database& database) {
  profile::mark_unfinished(database, kStages);
  run_stages(database, model_of(database));
}

void publish_and_conclude(profile::NewProfile& file) {
  store::Database& database = file.database();
  profile::mark_unfinished(database, kStages);
  file.publish();
  try {
    const Model model = model_of(database);
    database.execute("BEGIN");
    run_stages(database, model);
    database.execute("COMMIT");
  } catch (const std::exception& error) {
    if (database.is_in_transaction()) database.execute("ROLLBACK");
    profile::note_failure(database, error);
  }
}

void require_conclusion(profile::NewProfile& file) {
  const profile::Trust trust(file.database());
  if (const profile::Doubt* failed = trust.find(profile::Effect::analysis))
    throw Error(file.path() + " is written. " + failed->sentence(), failed->remedy);
}

}  // namespace uvmprof::analysis
