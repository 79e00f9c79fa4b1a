#include "recording.hpp"

#include <sys/stat.h>
#include <sys/wait.h>

#include <ctime>
#include <filesystem>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "journal.hpp"
#include "record/clock.hpp"
#include "record/secrets.hpp"
#include "report/progress.hpp"
#include "row_allowance.hpp"
#include "run/notice.hpp"
#include "run/output_name.hpp"
#include "run/streams.hpp"
#include "run/supervise.hpp"
#include "uvm/driver.hpp"

namespace uvmprof::cli {
namespace {

constexpr int64_t kCrashJournalBytes = int64_t{128} << 20;

std::string utc_now() {
  const std::time_t now = std::time(nullptr);
  std::tm parts{};
  char text[32];
  return {text, std::strftime(text, sizeof text, "%FT%TZ", gmtime_r(&now, &parts))};
}

record::Settings settings_for(const RecordingRequest& request, const Journal& journal,
                              const std::string& channel, int64_t origin_ns) {
  record::Settings settings = request.settings;
  settings.journal = journal.path();
  settings.channel = channel;
  settings.open_ns = origin_ns + request.delay_ns;
  if (request.duration_ns) settings.close_ns = settings.open_ns + *request.duration_ns;
  return settings;
}

uint64_t most_journal_bytes(const RecordingRequest& request) {
  if (request.kept_journal) return UINT64_MAX;
  return request.most_bytes.value_or(request.settings.detail == record::Detail::crash ? kCrashJournalBytes
                                                                                      : INT64_MAX);
}

void set_ending(analysis::RunFacts& facts, int status) {
  (WIFSIGNALED(status) ? facts.signal : facts.exit_code) =
      WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status);
}

// The program may have filled or emptied TMPDIR, and the profile does not depend on it.
bool try_to_save(const Journal& journal, const JournalledRun& run) try {
  save_run(journal.path(), run);
  return true;
} catch (const Error&) {
  return false;
}

}  // namespace

Journal::Journal(const std::optional<std::string>& kept) : kept_(kept.has_value()) {
  const std::string folder = temporary_directory();
  // Absolute, because the program may change its directory.
  path_ =
      std::filesystem::absolute(kept.value_or(folder + "/uvmprof-" + std::to_string(getpid()) + "-XXXXXX"));
  if (kept && mkdir(path_.c_str(), 0700) != 0) {
    throw Error("cannot make the journal " + *kept + ": " + errno_text(), "Name a new directory.");
  }
  if (!kept && mkdtemp(path_.data()) == nullptr) {
    throw Error("cannot make a journal in " + folder + ": " + errno_text(),
                "Point TMPDIR at a writable local disk.");
  }
}

void Journal::remove(bool even_if_kept) const {
  std::error_code ignored;
  if (!kept_ || even_if_kept) std::filesystem::remove_all(path_, ignored);
}

void record_run(const RecordingRequest& request, const Journal& journal, run::Program& program,
                store::Database& database) {
  JournalledRun run{.facts = {.command = record::command_without_secrets(request.command),
                              .host = run::host_name(),
                              .started_at = utc_now(),
                              .tool = "uvmprof",
                              .tool_version = UVMPROF_VERSION,
                              .driver_parameters = uvm::module_parameters()},
                    .origin_ns = record::now_ns()};
  symbols::Symbolizer symbolizer;
  analysis::ProfileBuilder builder(
      database, symbolizer,
      {.origin_ns = run.origin_ns,
       .more_event_rows = RowAllowance(request.profile_path, request.most_bytes)});
  // A backlog can take long to read. That is no part of the run, and only then is the terminal uvmprof's.
  std::optional<report::Progress> backlog;
  const auto note_end = [&] {
    if (backlog) return;
    run.facts.duration_ns = record::now_ns() - run.origin_ns;
    backlog.emplace(kReadingTheJournal);
  };
  run::RecordSink sink = sink_into(builder);
  sink.feed = [&, feed = sink.feed](size_t process, std::span<const std::byte> records) {
    if (program.wait_status() && !program.has_descendants()) note_end();
    feed(process, records);
  };
  run::JournalFollower follower(journal.path(), std::move(sink), most_journal_bytes(request));
  try {
    save_run(journal.path(), run);
    run::Environment environment =
        run::recording_environment(settings_for(request, journal, follower.channel(), run.origin_ns));
    environment.insert(request.environment.begin(), request.environment.end());
    program.start(request.command, environment);
  } catch (const Error&) {
    journal.remove(true);
    throw;
  }
  if (request.gives_up_streams) run::give_up_inherited_files();
  run::supervise(program, follower);
  note_end();

  set_ending(run.facts, program.wait_status().value());
  run.facts.doubts = follower.doubts();
  // The first CUDA program since boot is what loads the module.
  if (run.facts.driver_parameters.empty()) run.facts.driver_parameters = uvm::module_parameters();
  const bool is_saved = try_to_save(journal, run);
  builder.finish(run.facts);
  if (!request.kept_journal) return;
  try {
    if (!is_saved) save_run(journal.path(), run);
    follower.pack();
    symbolizer.save(symbols_file(journal.path()));
  } catch (const Error& error) {
    // The profile is whole without it.
    run::notice(std::string("the kept journal is not self-contained: ") + error.what());
  }
}

void note_ending(const Journal& journal, int wait_status) try {
  JournalledRun run = load_run(journal.path());
  set_ending(run.facts, wait_status);
  run.facts.duration_ns = run.facts.duration_ns.value_or(record::now_ns() - run.origin_ns);
  try_to_save(journal, run);
} catch (const Error& error) {
  run::notice(error.what());
}

}  // namespace uvmprof::cli
