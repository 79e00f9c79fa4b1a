#include "base/readable.hpp"
#include "report/explain/story.hpp"
#include "store/phrases.hpp"

namespace uvmprof::report {
namespace {

using store::NamedRow;

constexpr size_t kMostArguments = 16;

std::string call_line(Story& story, const store::Launch& launch) {
  const std::string what =
      launch.kind == "kernel" ? geometry_text(launch)
      : launch.bytes > 0 ? fmt::format("{} at {}", bytes_text(launch.bytes), address_text(launch.address))
                         : "";
  return fmt::format("Called at {} on {} of {}{}.", moment_text(launch.call_ns),
                     stream_text(story.catalog(), launch.stream_id),
                     device_text(story.catalog(), launch.device_id), what.empty() ? "" : ": " + what);
}

std::string outcome_line(const store::Launch& launch) {
  if (launch.rejected) return "The call was rejected, so nothing ran.";
  if (launch.start_ns && launch.end_ns) {
    return fmt::format("It began at {} and took {}.", moment_text(*launch.start_ns),
                       duration_text(*launch.end_ns - *launch.start_ns));
  }
  return launch.done_ns
             ? fmt::format("It was not timed, but had finished by {}.", moment_text(*launch.done_ns))
             : "Nothing shows that it finished.";
}

std::string service_line(const store::Launch& launch, std::optional<int64_t> service_ns) {
  if (service_ns <= 0) return {};
  const int64_t duration_ns = launch.start_ns && launch.end_ns ? *launch.end_ns - *launch.start_ns : 0;
  const double share =
      duration_ns > 0 ? std::min(static_cast<double>(*service_ns) / static_cast<double>(duration_ns), 1.0)
                      : 0;
  return fmt::format("The driver spent {} servicing its faults{}.", duration_text(*service_ns),
                     duration_ns > 0 ? ", " + percent_text(share) + " of that time" : "");
}

std::string target_text(Story& story, const store::Argument& argument) {
  if (argument.allocation_id == 0) {
    return argument.address == 0 ? "is 0"
                                 : fmt::format("is {}, in no allocation", address_text(argument.address));
  }
  const store::Allocation& allocation = story.catalog().allocation(argument.allocation_id);
  const int64_t offset = argument.address - allocation.address;
  return fmt::format("points {} {}{}", offset == 0 ? "at" : bytes_text(offset) + " into",
                     story.allocation(allocation.id),
                     argument.dangling ? ", which had been " + ending_text(allocation) : "");
}

std::vector<std::string> argument_lines(Story& story, const store::Launch& launch) {
  if (launch.kind != "kernel") return {};
  const std::vector<store::Argument>& arguments = story.catalog().arguments(launch.argument_set_id);
  if (arguments.empty())
    return {launch.arguments_known ? "None points into an allocation." : "They were not recorded."};
  std::vector<std::string> lines;
  for (const store::Argument& argument : arguments) {
    if (lines.size() == kMostArguments) {
      lines.emplace_back("More are in the view launch_arguments.");
      break;
    }
    lines.push_back(fmt::format("The {} {}.", argument_text(argument), target_text(story, argument)));
  }
  return lines;
}

std::string where_text(Story& story, const NamedRow& row, const char* otherwise) {
  return row.integer("allocation_id") != 0 ? story.allocation(row.integer("allocation_id")) : otherwise;
}

std::string own_faults_text(Story& story, const NamedRow& row) {
  if (row.integer("is_sampled") != 0) {
    return counted(row.integer("faults"), "batch", "es") +
           " of faults. The source does not say which allocations a batch served.";
  }
  std::string text = fmt::format("{} on {}.", counted(row.integer("faults"), "page fault"),
                                 where_text(story, row, "no single allocation"));
  if (const int64_t count = row.integer("first_touches"))
    text += fmt::format(" First touches, which move nothing: {}.", count_text(count));
  if (const int64_t count = row.integer("inferred"))
    text += fmt::format(" Inferred while other launches ran too: {}.", count_text(count));
  return text;
}

std::string move_text(Story& story, const NamedRow& row) {
  const int64_t speculated_bytes = row.integer("speculated_bytes");
  return fmt::format(
      "{} of {}, {}{}{}.", bytes_text(row.integer("bytes")),
      where_text(story, row, "space between allocations"), row.integer("is_eviction") != 0 ? "evicted " : "",
      destination_text(story.catalog(), row.integer("to_device_id")),
      speculated_bytes > 0
          ? fmt::format("; the driver brought {} of that unasked", bytes_text(speculated_bytes))
          : "");
}

void print_paging(Story& story, const store::Launch& launch, int64_t process_id) {
  std::vector<std::string> own;
  std::vector<std::string> later;
  store::for_each_row(story.query("launch_faults.sql", launch.id), [&](const NamedRow& row) {
    if (row.text("processor") == "gpu") return own.push_back(own_faults_text(story, row));
    later.push_back(fmt::format("The host at {} took back pages of {}, in {}.",
                                host_code_text(story.catalog(), row.integer("site_id")),
                                where_text(story, row, "no single allocation"),
                                counted(row.integer("faults"), "fault")));
  });
  store::for_each_row(story.query("launch_doubts.sql", launch.id), [&](const NamedRow& row) {
    own.push_back(counted(row.integer("faults"), "fault") + " could be its own or another launch's.");
  });
  const std::string coverage = story.coverage(process_id, "gpu_fault");
  if (own.empty() && launch.kind == "kernel") {
    own = {coverage == "complete"       ? "None."
           : coverage == "not_recorded" ? "They were not recorded."
                                        : "None was seen, but some may be missing."};
  }
  story.topic("Faults", own);
  story.topic("Moved",
              story.lines(
                  "launch_moves.sql", [&](const NamedRow& row) { return move_text(story, row); }, launch.id));
  story.topic("Afterwards", later);
}

}  // namespace

void explain_launch(const store::Database& database, int64_t id, std::FILE* stream) {
  Story story(database, "launch", "launches", id, stream);
  const store::Launch& launch = story.catalog().launch(id);
  store::for_each_row(
      database.query("SELECT process_id, fault_service_ns FROM launches WHERE id = ?", id),
      [&](const NamedRow& row) {
        story.title(fmt::format("Launch {}: {} in {}.", id, launch_name(story.catalog(), id),
                                process_text(story.catalog().process(row.integer("process_id")))));
        story.topic("Call",
                    {source_line(story.catalog(), "Launched", launch.site_id), call_line(story, launch)});
        story.topic("Time", {outcome_line(launch), service_line(launch, row.maybe("fault_service_ns"))});
        story.topic("Arguments", argument_lines(story, launch));
        if (!launch.rejected) print_paging(story, launch, row.integer("process_id"));
      });
  story.print_mentions(0, id);
}

}  // namespace uvmprof::report
