#include "import/import.hpp"

#include <future>

#include "analysis/conclude.hpp"
#include "analysis/profile_builder.hpp"
#include "base/text.hpp"
#include "command.hpp"
#include "import/trace_file.hpp"
#include "record/encoding.hpp"
#include "report/progress.hpp"
#include "report/terminal.hpp"
#include "store/inputs.hpp"
#include "store/profile.hpp"

namespace uvmprof::cli {
namespace {

void build_profile(const std::string& path, store::Database& database) {
  const report::Progress progress("Importing");
  symbols::Symbolizer symbolizer;
  analysis::ProfileBuilder builder(database, symbolizer, {});
  std::vector<analysis::ProfileBuilder::Process> processes;
  // Reading costs as much as linking, so each buffer is linked while the next is read.
  record::Buffer linked;
  std::future<void> linking;
  const import::ImportedRun run =
      import::read_trace(path, [&](size_t process, std::span<const std::byte> records) {
        if (linking.valid()) linking.get();
        if (process == processes.size()) processes.push_back(builder.add_process());
        linked.clear();
        linked.append(records);
        linking = std::async(std::launch::async,
                             [&, process] { builder.feed(processes[process], linked.bytes()); });
      });
  linking.get();
  builder.finish({.command = run.command,
                  .host = run.host,
                  .started_at = run.started_at,
                  .duration_ns = run.duration_ns,
                  .tool = run.tool,
                  .tool_version = run.tool_version});
  analysis::conclude(database);
}

int import_trace(const Arguments& arguments) {
  const std::string& path = arguments.operands.front();
  if (!arguments.has("output")) import::open_trace(path);  // a .nsys-rep gets its advice first
  const std::string output = arguments.required("output");
  store::refuse_input_as_output(output, arguments.operands);
  store::NewProfile profile(output, arguments.has("force"));
  build_profile(path, profile.database());
  profile.publish();
  report::Terminal(stderr).line("Wrote the profile. Read it with: uvmprof report " +
                                shell_word(profile.path()));
  return 0;
}

const Registration registration({
    .name = "import",
    .summary = "Make a profile from an Nsight Systems export or an nvprof file",
    .usage = "FOREIGN -o FILE [--force]",
    .options = {{"output,o", "FILE", "The profile to write."},
                {"force", "", "Replace that file if it exists."}},
    .least_operands = 1,
    .most_operands = 1,
    .details =
        "The events are linked as those of `uvmprof run` are. What the file lacks shows as not recorded.\n"
        "For a .nsys-rep file, the command that exports it is printed. The input is never changed.",
    .examples = {"uvmprof import report1.sqlite -o app.db", "uvmprof import timeline.nvprof -o app.db"},
    .run = import_trace,
});

}  // namespace
}  // namespace uvmprof::cli
