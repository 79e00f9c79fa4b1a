#include "analysis/conclude.hpp"

#include "analysis/crash/crashes.hpp"
#include "analysis/findings/findings.hpp"
#include "analysis/totals/totals.hpp"
#include "store/schema.hpp"

namespace uvmprof::analysis {

void conclude(store::Database& database) {
  store::execute_schema(database, "indexes");
  store::execute_schema(database, "totals/");
  add_totals(database);
  crash::explain_crashes(database);
  findings::add_findings(database);
  store::execute_schema(database, "comparison");
}

}  // namespace uvmprof::analysis
