#include "analysis/profile_builder.hpp"

#include <deque>

#include "analysis/link/process_linker.hpp"
#include "record/secrets.hpp"

namespace uvmprof::analysis {

struct ProfileBuilder::State {
  struct Linked {
    Linked(profile::Tables& tables, PlaceTable& places) : process(tables, places) {}

    analysis::Process process;
    std::unique_ptr<ProcessLinker> linker = std::make_unique<ProcessLinker>(process);  // until it has ended
  };

  State(store::Database& database, symbols::Symbolizer& symbolizer, const BuildOptions& options)
      : tables(database, options), places(database, tables, symbolizer) {}

  profile::Tables tables;
  PlaceTable places;
  std::deque<Linked> processes;
};

ProfileBuilder::ProfileBuilder(store::Database& database, symbols::Symbolizer& symbolizer,
                               const BuildOptions& options)
    : state_(std::make_unique<State>(database, symbolizer, options)) {}

ProfileBuilder::~ProfileBuilder() = default;

ProfileBuilder::Process ProfileBuilder::add_process() {
  state_->processes.emplace_back(state_->tables, state_->places);
  return state_->processes.size() - 1;
}

void ProfileBuilder::feed(Process process, std::span<const std::byte> records) {
  State::Linked& linked = state_->processes.at(process);
  if (linked.linker) return linked.linker->feed(records);
  record::for_each_record(records, [&](record::View view) {
    if (const auto* end = view.as<record::ProcessEnd>()) linked.process.define(*end);
  });
}

void ProfileBuilder::end_process(Process process) {
  if (const std::unique_ptr<ProcessLinker> linker = std::move(state_->processes.at(process).linker))
    linker->finish();
}

void ProfileBuilder::finish(const RunFacts& facts) {
  profile::Tables& tables = state_->tables;
  const RunId run = tables.runs.append({.command = unless_empty(record::without_secrets(facts.command)),
                                        .host = unless_empty(facts.host),
                                        .started_at = unless_empty(facts.started_at),
                                        .duration_ns = facts.duration_ns,
                                        .exit_code = facts.exit_code,
                                        .signal = facts.signal,
                                        .tool = unless_empty(facts.tool),
                                        .tool_version = unless_empty(facts.tool_version)});
  for (const auto& [name, value] : facts.driver_parameters) tables.driver_parameters.add({run, name, value});
  tables.add_doubts(run, {}, facts.doubts);
  for (Process process = 0; process < state_->processes.size(); ++process) {
    end_process(process);
    state_->processes[process].process.write(run);
  }
  tables.finish();
}

}  // namespace uvmprof::analysis
