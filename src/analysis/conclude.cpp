#include "analysis/conclude.hpp"

#include <future>

#include "analysis/crash/crashes.hpp"
#include "analysis/findings/findings.hpp"
#include "analysis/totals/totals.hpp"
#include "store/schema.hpp"
#include "store/snapshot.hpp"

namespace uvmprof::analysis {

void conclude(store::Database& database) {
  store::execute_schema(database, "indexes");
  // Findings and totals each read every group, and the user is waiting.
  const store::Snapshot linked(database);
  auto found = std::async(linked.is_independent() ? std::launch::async : std::launch::deferred,
                          [&] { return findings::find(linked.reader()); });
  store::execute_schema(database, "totals/");
  add_totals(database);
  crash::explain_crashes(database);
  store::execute_schema(database, "comparison");
  findings::replace_findings(database, found.get());
}

}  // namespace uvmprof::analysis
