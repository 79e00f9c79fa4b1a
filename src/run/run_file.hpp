// A journal's run.json: the version of its format, and the facts of its run.
#pragma once

#include <string>

#include "record/run_facts.hpp"

namespace uvmprof::run {

struct RunFile {
  record::RunFacts facts;
  int64_t origin_ns = 0;  // when the run began, on the records' clock
};

// Each throws Error: if the disk refuses, and if the directory is not a journal.
void save_run_file(const std::string& journal, const RunFile& run);
RunFile load_run_file(const std::string& journal);

}  // namespace uvmprof::run
