// One run of a program, recorded into a profile.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "record/settings.hpp"
#include "run/program.hpp"
#include "store/database.hpp"

namespace uvmprof::cli {

struct RecordingRequest {
  std::vector<std::string> command;
  record::Settings settings;  // its journal and window are filled in from the rest
  int64_t delay_ns = 0;
  std::optional<int64_t> duration_ns;
  std::optional<int64_t> most_bytes;
  run::Environment environment;  // more to set
  std::optional<std::string> kept_journal;
  std::string profile_path;       // where the database lies, if on a disk
  bool gives_up_streams = false;  // uvmprof needs its standard input and output no more
};

// The journal outlives a failure, so that the run can still be recovered.
class Journal {
 public:
  // Private to the user: in TMPDIR, or the new directory `kept`.
  explicit Journal(const std::optional<std::string>& kept);

  const std::string& path() const { return path_; }

  // Once the profile is safe, or the program never started. A kept journal stays unless `even_if_kept`.
  void remove(bool even_if_kept = false) const;

 private:
  std::string path_;
  bool kept_;
};

// Adds the run to `database`. If this throws, the program may still be running.
void record_run(const RecordingRequest& request, const Journal& journal, run::Program& program,
                store::Database& database);

// After record_run has thrown and the program has ended: notes how it ended, for `uvmprof recover`.
void note_ending(const Journal& journal, int wait_status);

}  // namespace uvmprof::cli
