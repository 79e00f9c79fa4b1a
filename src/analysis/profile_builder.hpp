// Turns the records of one run into a profile, as they arrive.
#pragma once

#include <cstddef>
#include <memory>
#include <span>

#include "profile/build_options.hpp"
#include "record/run_facts.hpp"
#include "store/database.hpp"
#include "symbols/symbolizer.hpp"

namespace uvmprof::analysis {

using record::RunFacts;

using profile::BuildOptions;

class ProfileBuilder {
 public:
  using Process = size_t;

  // Adds one run to `database`, which it has to itself until finish() returns.
  ProfileBuilder(store::Database& database, symbols::Symbolizer& symbolizer, const BuildOptions& options);
  ~ProfileBuilder();

  Process add_process();

  // Whole encoded records (record/encoding.hpp). Events are held in memory until a Watermark passes them.
  void feed(Process process, std::span<const std::byte> records);

  // No more records will come for it, except perhaps its ProcessEnd.
  void end_process(Process process);

  // Ends the remaining processes and writes the run. Call conclude() once all runs are in.
  void finish(const RunFacts& facts);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace uvmprof::analysis
