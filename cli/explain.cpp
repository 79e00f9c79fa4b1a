#include "report/explain/explain.hpp"
#include "base/error.hpp"
#include "command.hpp"
#include "profile/file.hpp"
#include "report/explain/diagnosis.hpp"

namespace uvmprof::cli {
namespace {

int explain(const Arguments& arguments) {
  const std::optional<int64_t> fault = arguments.integer("fault");
  const std::optional<int64_t> allocation = arguments.integer("allocation");
  const std::optional<int64_t> launch = arguments.integer("launch");
  if (int{fault.has_value()} + int{allocation.has_value()} + int{launch.has_value()} > 1) {
    throw Error("more than one thing to explain is given", "Give one of --fault, --allocation and --launch.",
                kUsageError);
  }
  const store::Database database = profile::open_profile(arguments.operands.front());
  if (fault) {
    report::explain_fault(database, FaultId(*fault), stdout);
  } else if (allocation) {
    report::explain_allocation(database, AllocationId(*allocation), stdout);
  } else if (launch) {
    report::explain_launch(database, LaunchId(*launch), stdout);
  } else {
    report::print_diagnosis(database, stdout);
  }
  return 0;
}

const Registration explain_registration({
    .name = "explain",
    .summary = "Say why a program crashed or was slow, or explain one event",
    .usage = "FILE [--fault ID | --allocation ID | --launch ID]",
    .options = {{"fault", "ID",
                 "Explain one fault: its links, the evidence for them, and its page's history."},
                {"allocation", "ID", "Explain one allocation: its life, its neighbours and who moved it."},
                {"launch", "ID", "Explain one launch: its arguments, its faults and what it moved."}},
    .least_operands = 1,
    .most_operands = 1,
    .details =
        "With no option, it prints the crash verdicts, warnings and findings. Ids are those of the views "
        "faults, allocations and launches.",
    .examples = {"uvmprof explain app.db", "uvmprof explain app.db --allocation 3"},
    .run = explain,
});

}  // namespace
}  // namespace uvmprof::cli
