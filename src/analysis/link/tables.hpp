// The tables that linking fills, and their ids. Rows follow the column order of schema/tables.sql.
#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <utility>

#include "analysis/profile_builder.hpp"
#include "store/bulk_writer.hpp"

namespace uvmprof::analysis {

// A row's id; 0 for none.
using Id = int64_t;

template <std::integral Number>
std::optional<Number> unless_zero(Number number) {
  return number == 0 ? std::nullopt : std::optional(number);
}

inline std::optional<std::string> unless_empty(const std::string& text) {
  return text.empty() ? std::nullopt : std::optional(text);
}

template <typename Value>
std::optional<Value> only_if(bool known, Value value) {
  return known ? std::optional(value) : std::nullopt;
}

class Tables {
 public:
  using Rows = store::BulkWriter::Table;

  // A table with an id column, numbered on from the runs that the profile already holds.
  class Numbered {
   public:
    Numbered(Tables& tables, const std::string& name)
        : last_id_(tables.database_.integer("SELECT max(id) FROM " + name).value_or(0)),
          rows_(tables.writer_.numbered_table(name, last_id_)) {}

    Id next_id() { return ++last_id_; }

    template <typename... Values>
    void add(Id id, const Values&... values) {
      rows_.add(id, values...);
    }

    template <typename... Values>
    Id append(const Values&... values) {
      add(next_id(), values...);
      return last_id_;
    }

   private:
    Id last_id_;
    Rows& rows_;
  };

  Tables(store::Database& database, const BuildOptions& options)
      : database_(database),
        writer_(database),
        origin_ns_(options.origin_ns),
        more_event_rows_(options.more_event_rows) {}

  // A record's time as the profile counts it.
  int64_t time(int64_t record_ns) const { return record_ns - origin_ns_; }
  std::optional<int64_t> time(std::optional<int64_t> record_ns) const {
    return record_ns ? std::optional(time(*record_ns)) : std::nullopt;
  }

  // False once the size cap is reached.
  bool take_event_row() {
    constexpr int64_t kRefusalsBetweenAsks = 4096;
    if (event_rows_left_ == 0 || event_rows_left_ == -kRefusalsBetweenAsks)
      event_rows_left_ = more_event_rows_();
    return event_rows_left_-- > 0;
  }

  // `process` is 0 for those about the whole run.
  void add_doubts(Id run, Id process, const record::Doubts& counted) {
    for (const auto& [kind, tally] : counted)
      doubts.add(run, unless_zero(process), record::word(kind), tally.count, unless_empty(tally.detail));
  }

  void finish() { writer_.finish(); }

 private:
  store::Database& database_;
  store::BulkWriter writer_;
  int64_t origin_ns_;
  std::function<int64_t()> more_event_rows_;
  int64_t event_rows_left_ = 0;

 public:
  Numbered runs{*this, "_runs"};
  Rows& driver_parameters = writer_.table("_driver_parameters");
  Numbered processes{*this, "_processes"};
  Rows& coverage = writer_.table("_coverage");
  Rows& doubts = writer_.table("_doubts");
  Rows& windows = writer_.table("_windows");
  Numbered devices{*this, "_devices"};
  Numbered contexts{*this, "_contexts"};
  Numbered streams{*this, "_streams"};
  Numbered sites{*this, "_sites"};
  Rows& source_lines = writer_.table("_source_lines", "ON CONFLICT DO NOTHING");
  Numbered stacks{*this, "_stacks"};
  Rows& frames = writer_.table("_frames");
  Numbered names{*this, "_names"};
  Numbered ranges{*this, "_ranges"};
  Numbered allocations{*this, "_allocations"};
  Rows& contested_pages = writer_.table("_contested_pages");
  Numbered launch_shapes{*this, "_launch_shapes"};
  Numbered launches{*this, "_launches"};
  Numbered argument_sets{*this, "_argument_sets"};
  Rows& arguments = writer_.table("_arguments", "ON CONFLICT DO NOTHING");
  Numbered synchronizations{*this, "_synchronizations"};
  Numbered advice{*this, "_advice"};
  Numbered candidate_sets{*this, "_candidate_sets"};
  Rows& candidates = writer_.table("_candidates");
  Numbered fault_groups{*this, "_fault_groups"};
  Numbered faults{*this, "_faults"};
  Numbered batches{*this, "_batches"};
  Rows& launch_service = writer_.table("_launch_service",
                                       "ON CONFLICT DO UPDATE SET batches = batches + excluded.batches,"
                                       " fault_service_ns = fault_service_ns + excluded.fault_service_ns");
  Rows& distinct_pages = writer_.table("_distinct_pages");
  Numbered migration_groups{*this, "_migration_groups"};
  Numbered migrations{*this, "_migrations"};
  Numbered paging_events{*this, "_paging_events"};
  Numbered fatal_faults{*this, "_fatal_faults"};
  Rows& signals = writer_.table("_signals");
  Numbered failed_calls{*this, "_failed_calls"};
  Rows& failed_call_arguments = writer_.table("_failed_call_arguments");
  Rows& host_mappings = writer_.table("_host_mappings");
};

}  // namespace uvmprof::analysis
