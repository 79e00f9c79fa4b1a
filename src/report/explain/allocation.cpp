#include "base/readable.hpp"
#include "report/explain/story.hpp"
#include "store/phrases.hpp"

namespace uvmprof::report {
namespace {

using store::NamedRow;

constexpr int64_t kMostSteps = 12;

std::vector<std::string> life_lines(Story& story, const store::Allocation& allocation) {
  std::vector<std::string> lines = lifetime_lines(story.catalog(), allocation.id, INT64_MAX);
  const std::string by = allocation.api.empty() ? "" : " by " + store::quoted(allocation.api);
  lines.push_back(fmt::format(
      "It was made{} at {} and {}.", by, moment_text(allocation.alloc_ns),
      allocation.free_ns ? fmt::format("{} at {}", ending_text(allocation), moment_text(*allocation.free_ns))
                         : "was never freed"));
  return lines;
}

std::vector<std::string> neighbour_lines(Story& story, const store::Allocation& allocation) {
  std::vector<std::string> lines;
  if (allocation.parent_id != 0)
    lines.push_back("It is a block of " + story.allocation(allocation.parent_id) + ".");
  const store::Database& database = story.catalog().database();
  if (const int64_t blocks =
          database.integer("SELECT count(*) FROM _allocations WHERE parent_id = ?", allocation.id)
              .value_or(0)) {
    lines.push_back(fmt::format("It is a pool. Paging inside its {} counts for them, not for it.",
                                counted(blocks, "block")));
  }
  if (allocation.kind != "managed") return lines;
  const auto name = [&](const NamedRow& row) { return story.allocation(row.integer("id")); };
  const std::vector<std::string> mates = story.lines("page_mates.sql", name, allocation.id);
  if (!mates.empty())
    lines.push_back("It shares a page with " + store::listed(mates, mates.size()) +
                    ". A page moves as a whole.");
  return lines;
}

std::string figure_text(const NamedRow& row, std::string_view column, std::string_view noun) {
  const std::optional<int64_t> count = row.maybe(column);
  return count ? counted(*count, noun) : fmt::format("an unknown number of {}s", noun);
}

std::string totals_text(const NamedRow& row) {
  if (!row.maybe("cpu_faults") && !row.maybe("gpu_faults") && !row.maybe("migrated_bytes"))
    return "None was recorded, which does not show that there was none.";
  std::vector<std::string> lines{fmt::format(
      "It had {} and {}{}.", figure_text(row, "cpu_faults", "CPU fault"),
      figure_text(row, "gpu_faults", "GPU fault"),
      row.maybe("paging_ns") ? ", and its paging took " + duration_text(row.integer("paging_ns")) : "")};
  std::vector<std::string> moves;
  for (const auto& [column, words] : {std::pair{"to_device_bytes", " from the host to a GPU"},
                                      {"to_host_bytes", " back to the host"},
                                      {"prefetched_bytes", " by prefetch calls"},
                                      {"evicted_bytes", " by eviction"}}) {
    if (row.integer(column) > 0) moves.push_back(bytes_text(row.integer(column)) + words);
  }
  if (row.integer("migrated_bytes") > 0) {
    lines.push_back(fmt::format("{} moved{}.", bytes_text(row.integer("migrated_bytes")),
                                moves.empty() ? "" : ": " + store::listed(moves)));
  }
  if (row.integer("both_pages") > 0)
    lines.push_back(fmt::format("Both sides faulted on {}.", counted(row.integer("both_pages"), "page")));
  if (row.integer("complete") == 0)
    lines.emplace_back("The recording is not complete, so these are lower bounds.");
  return store::joined_lines(lines);
}

std::string step_text(Story& story, const NamedRow& row) {
  store::Catalog& catalog = story.catalog();
  const std::string what = row.text("what");
  const int64_t device_id = row.integer("device_id");
  const int64_t launch_id = row.integer("launch_id");
  const std::string place = host_code_text(catalog, row.integer("site_id"));
  const std::string actor = device_id == 0   ? "the host at " + place
                            : launch_id != 0 ? story.launch(launch_id) + ","
                                             : device_text(catalog, device_id);
  const std::string move = bytes_text(row.integer("amount")) + " " + destination_text(catalog, device_id);
  if (what == "first_touch")
    return fmt::format("{} touched new pages, in {}", actor, counted(row.integer("amount"), "fault"));
  if (what == "fault") return fmt::format("{} faulted, which moved {}", actor, move);
  if (what == "prefetch_call") return fmt::format("the prefetch at {} moved {}", place, move);
  if (what == "eviction") return "the driver evicted " + move;
  if (what == "access_counters" || what == "unknown") return "the driver moved " + move;
  return fmt::format("{} advised {}", place, what);
}

std::vector<std::string> history_lines(Story& story, int64_t id) {
  const auto describe = [&](const NamedRow& row) {
    return fmt::format("{}: {}.", moment_text(row.integer("time_ns")), step_text(story, row));
  };
  std::vector<std::string> lines = story.lines("allocation_history.sql", describe, id, kMostSteps + 1);
  if (std::ssize(lines) > kMostSteps) {
    lines.back() =
        fmt::format("It goes on: uvmprof sql FILE 'SELECT * FROM migrations WHERE allocation_id = {}'", id);
  }
  return lines;
}

}  // namespace

void explain_allocation(const store::Database& database, int64_t id, std::FILE* stream) {
  Story story(database, "allocation", "allocations", id, stream);
  const store::Allocation& allocation = story.catalog().allocation(id);
  story.title(fmt::format("Allocation {}: {}, from {} up to {} in {}.", id, buffer_name(story.catalog(), id),
                          address_text(allocation.address), address_text(allocation.end()),
                          process_text(story.catalog().process(allocation.process_id))));
  story.topic("Life", life_lines(story, allocation));
  story.topic("Around it", neighbour_lines(story, allocation));
  std::vector<std::string> totals = story.lines("allocation_totals.sql", totals_text, id);
  if (totals.empty())
    totals = {allocation.kind == "managed" ? "None was recorded." : "None: only managed memory pages."};
  story.topic("Paging", totals);
  story.topic("History", history_lines(story, id));
  story.print_mentions(id, 0);
}

}  // namespace uvmprof::report
