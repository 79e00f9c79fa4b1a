#include "report/summary.hpp"

#include <fmt/core.h>

#include "report/breakdown.hpp"
#include "report/explain/diagnosis.hpp"
#include "report/files.hpp"
#include "report/overview.hpp"

namespace uvmprof::report {
namespace {

// Returns whether a figure was shown as not recorded.
bool print_top(const store::Database& database, std::string_view file, std::string_view by,
               const Terminal& terminal) {
  store::Statement rows = database.prepare(report_file(file));
  if (!rows.step()) return false;
  terminal.line();
  return print_attributed(rows, by, terminal);
}

}  // namespace

void print_summary(const store::Database& database, std::FILE* stream) {
  const Terminal terminal(stream);
  const bool crashed = database.integer("SELECT count(*) FROM crashes") > 0;
  if (crashed) {
    print_crashes(database, stream);
    terminal.line();
  }
  for (const Remark& remark : overview(database)) {
    terminal.paragraph(remark.text, remark.style,
                       remark.topic.empty() ? "" : fmt::format("{:<11}", remark.topic));
  }
  if (!crashed) print_crashes(database, stream);  // its warnings
  bool unrecorded = false;
  if (database.integer("SELECT count(*) FROM processes") > 1) {
    unrecorded |= print_top(database, "summary/processes.sql", "process", terminal);
  }
  unrecorded |= print_top(database, "summary/allocations.sql", "allocation", terminal);
  unrecorded |= print_top(database, "summary/kernels.sql", "kernel", terminal);
  unrecorded |= print_top(database, "summary/host_lines.sql", "host-line", terminal);
  if (unrecorded) print_unrecorded_legend(terminal);
  print_findings(database, stream, 3);
}

}  // namespace uvmprof::report
