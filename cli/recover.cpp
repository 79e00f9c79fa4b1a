#include <unistd.h>

#include "analysis/conclude.hpp"
#include "command.hpp"
#include "journal.hpp"
#include "report/progress.hpp"
#include "report/summary.hpp"
#include "row_allowance.hpp"
#include "store/profile.hpp"

namespace uvmprof::cli {
namespace {

int recover(const Arguments& arguments) {
  const std::string& journal = arguments.operands.front();
  const std::string output = arguments.required("output");
  const JournalledRun run = load_run(journal);
  store::NewProfile profile(output, arguments.has("force"));
  symbols::Symbolizer symbolizer;
  if (access(symbols_file(journal).c_str(), F_OK) == 0) symbolizer.load(symbols_file(journal));

  analysis::ProfileBuilder builder(
      profile.database(), symbolizer,
      {.origin_ns = run.origin_ns, .more_event_rows = RowAllowance(profile.temporary_path(), std::nullopt)});
  {
    const report::Progress progress(kReadingTheJournal);
    run::replay_journal(journal, sink_into(builder));
    builder.finish(run.facts);
  }
  publish(profile);
  report::print_summary(profile.database(), stderr);
  analysis::require_conclusion(profile);
  return 0;
}

const Registration registration({
    .name = "recover",
    .summary = "Make a profile from a journal, whether left behind, kept or still growing",
    .usage = "JOURNAL -o FILE",
    .options = {{"output,o", "FILE", "The profile to write."}, {"force", "", "Replace FILE if it exists."}},
    .least_operands = 1,
    .most_operands = 1,
    .details =
        "While it records, `uvmprof run` keeps a journal in TMPDIR/uvmprof-PID-XXXXXX, where PID is its "
        "own.\n"
        "The journal stays there if uvmprof is killed. It is only read, so the job may still be running.",
    .examples = {"uvmprof recover /tmp/uvmprof-4711-* -o app.db"},
    .run = recover,
});

}  // namespace
}  // namespace uvmprof::cli
