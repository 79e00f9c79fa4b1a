#include <fmt/core.h>

#include "base/error.hpp"
#include "base/text.hpp"
#include "command.hpp"
#include "profile/file.hpp"
#include "report/output.hpp"
#include "report/perfetto/perfetto.hpp"

namespace uvmprof::cli {
namespace {

int export_profile(const Arguments& arguments) {
  if (const std::string format = arguments.text("format").value_or("perfetto"); format != "perfetto") {
    throw Error(fmt::format("--format takes perfetto, not '{}'", format),
                "For CSV or JSON, use `uvmprof sql`.", kUsageError);
  }
  const std::string output = arguments.required("output");
  const store::Database database = profile::open_profile(arguments.operands.front());
  const std::string written =
      report::write_file(output, arguments.has("force"), arguments.operands,
                         [&](std::FILE* stream) { report::write_perfetto(database, stream); });
  fmt::print(stderr, "Wrote {}. Open it at https://ui.perfetto.dev.\n", printable(written));
  return 0;
}

const Registration export_registration({
    .name = "export",
    .summary = "Write a profile as a Perfetto trace",
    .usage = "FILE [--format perfetto] -o OUT",
    .options = {{"format", "perfetto", "The format to write; perfetto is the only one."},
                {"output,o", "OUT", "The trace to write."},
                {"force", "", "Replace OUT if it exists."}},
    .least_operands = 1,
    .most_operands = 1,
    .details =
        "The trace has launches on their streams, every fault and migration, NVTX ranges and counters, with\n"
        "arrows from launches to the migrations that they caused.",
    .examples = {"uvmprof export app.db --format perfetto -o app.pftrace"},
    .run = export_profile,
});

}  // namespace
}  // namespace uvmprof::cli
