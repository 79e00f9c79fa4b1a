// What `run` and `recover` share: a journal's directory, the facts of its run, and the way into a profile.
#pragma once

#include <string>

#include "analysis/profile_builder.hpp"
#include "run/journal_follower.hpp"
#include "store/profile.hpp"

namespace uvmprof::cli {

inline constexpr const char* kReadingTheJournal = "Reading the journal";

struct JournalledRun {
  analysis::RunFacts facts;
  int64_t origin_ns = 0;
};

void save_run(const std::string& journal, const JournalledRun& run);

// Throws Error if the directory is not a journal.
JournalledRun load_run(const std::string& journal);

std::string symbols_file(const std::string& journal);

run::RecordSink sink_into(analysis::ProfileBuilder& builder);

// Gives the profile its name, then adds the totals and the diagnosis.
void publish(store::NewProfile& profile);

}  // namespace uvmprof::cli
