#include "analysis/conclude.hpp"

#include "store/schema.hpp"

namespace uvmprof::analysis {

void conclude(store::Database& database) {
  store::execute_schema(database, "indexes");
  store::execute_schema(database, "totals/");
}

}  // namespace uvmprof::analysis
