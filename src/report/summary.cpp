#include "report/summary.hpp"

#include <fmt/core.h>

#include "base/readable.hpp"
#include "report/breakdown.hpp"
#include "report/explain/diagnosis.hpp"
#include "report/files.hpp"
#include "report/overview.hpp"

namespace uvmprof::report {

constexpr int64_t kProcessesListed = 8;  // the limit in summary/processes.sql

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
  Legend legend;
  const auto print_top = [&](std::string_view file, std::string_view by) {
    store::Statement rows = database.prepare(report_file(file));
    if (!rows.step()) return;
    terminal.line();
    print_attributed(rows, by, terminal, legend);
  };
  const int64_t processes = database.integer("SELECT count(*) FROM processes").value_or(0);
  if (processes > 1) print_top("summary/processes.sql", "process");
  if (processes > kProcessesListed) {
    terminal.paragraph(
        fmt::format("{} more: `uvmprof report FILE --by process`", count_text(processes - kProcessesListed)),
        Style::dim);
  }
  print_top("summary/allocations.sql", "allocation");
  print_top("summary/kernels.sql", "kernel");
  print_top("summary/host_lines.sql", "host-line");
  legend.print(terminal);
  print_findings(database, stream, 3);
}

}  // namespace uvmprof::report
