#include "base/error.hpp"
#include "command.hpp"
#include "report/breakdown.hpp"
#include "report/summary.hpp"
#include "store/profile.hpp"

namespace uvmprof::cli {
namespace {

constexpr int64_t kRowsOnAScreen = 20;

int report_profile(const Arguments& arguments) {
  const report::Format format = report::format_named(arguments.text("format").value_or("table"));
  const int64_t limit =
      arguments.integer("limit").value_or(format == report::Format::table ? kRowsOnAScreen : 0);
  const store::Database database = store::open_profile(arguments.operands.front());
  if (!arguments.has("by") && format == report::Format::table) {
    report::print_summary(database, stdout);
    return 0;
  }
  report::print_breakdown(database, arguments.text("by").value_or("process"), limit == 0 ? INT64_MAX : limit,
                          report::Terminal(stdout), format);
  return 0;
}

const Registration registration({
    .name = "report",
    .summary = "Summarise a profile, or break its paging down",
    .usage = "FILE [OPTIONS]",
    .options =
        {{"by", "allocation|site|kernel|launch|stream|host-line|range|process|device", "What to group by."},
         {"format", "table|csv|json", "How to print the rows. The default is table."},
         {"limit", "ROWS",
          "Show only the costliest rows; 0 for all. The default is 20 in a table, and all in CSV and JSON."}},
    .least_operands = 1,
    .most_operands = 1,
    .examples = {"uvmprof report app.db", "uvmprof report app.db --by kernel"},
    .run = report_profile,
});

}  // namespace
}  // namespace uvmprof::cli
