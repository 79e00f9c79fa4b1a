#pragma once

#include <cstdio>

#include "analysis/conclude.hpp"
#include "analysis/profile_builder.hpp"
#include "profile/schema.hpp"
#include "profile/trust.hpp"
#include "report/summary.hpp"
#include "support/scratch.hpp"

namespace uvmprof::test {

// A symbolizer that has loaded answers opens none of the files that the input names.
inline const std::string& no_symbols() {
  static const Scratch folder;
  static const std::string path = folder.path() + "/symbols.json";
  [[maybe_unused]] static const bool saved = (symbols::Symbolizer().save(path), true);
  return path;
}

// Takes what `feed(builder)` gives through the linker, the findings, the verdicts and the summary. No record,
// however damaged, may make any of them fail.
template <typename Feed>
void make_profile(Feed feed) {
  store::Database database(":memory:", store::Database::Mode::read_write);
  database.execute("BEGIN");
  profile::create_schema(database);
  symbols::Symbolizer symbolizer;
  symbolizer.load(no_symbols());
  analysis::ProfileBuilder builder(database, symbolizer, {});
  feed(builder);
  builder.finish({});
  analysis::conclude(database);
  if (const profile::Trust trust(database);
      const profile::Doubt* failed = trust.find(profile::Effect::analysis))
    throw std::logic_error(failed->sentence());
  static FILE* const nowhere = std::fopen("/dev/null", "w");
  report::print_summary(database, nowhere);
}

}  // namespace uvmprof::test
