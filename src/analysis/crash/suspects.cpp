// Narrowing the suspect launches down, and naming them.
#include <algorithm>
#include <map>
#include <set>

#include "analysis/crash/verdict.hpp"
#include "analysis/files.hpp"
#include "base/readable.hpp"
#include "base/text.hpp"
#include "store/phrases.hpp"

namespace uvmprof::analysis::crash {
namespace {

constexpr size_t kMostKindsListed = 6;

// Suspects of one kernel from one line.
struct Kind {
  int64_t first_id = 0;
  int64_t last_id = 0;
  int64_t launches = 0;
  std::set<int64_t> stream_ids;
};

std::vector<Kind> kinds_of(const Scene& scene, const std::vector<Suspect>& suspects) {
  std::vector<Kind> kinds;
  std::map<std::pair<std::string_view, int64_t>, size_t> positions;
  for (const Suspect& suspect : suspects) {
    const store::Launch& like = scene.catalog.launch(suspect.like_id);
    const auto [position, is_new] = positions.try_emplace({like.name, like.site_id}, kinds.size());
    if (is_new) kinds.push_back({.first_id = suspect.launch_id});
    Kind& kind = kinds[position->second];
    kind.last_id = suspect.launch_id;
    ++kind.launches;
    kind.stream_ids.insert(like.stream_id);
  }
  return kinds;
}

std::string kind_line(const Scene& scene, const Kind& kind) {
  std::vector<std::string> streams;
  for (const int64_t stream_id : kind.stream_ids) streams.push_back(stream_text(scene.catalog, stream_id));
  const std::string which = kind.launches == 1
                                ? fmt::format("launch {}", kind.first_id)
                                : fmt::format("{} launches, from id {} to {}", count_text(kind.launches),
                                              kind.first_id, kind.last_id);
  return fmt::format("- {} on {}: {}", launch_text(scene.catalog, kind.first_id),
                     streams.size() > 2 ? counted(std::ssize(streams), "stream") : store::listed(streams),
                     which);
}

std::vector<std::string> distinct_symbols(const Scene& scene, const std::vector<Suspect>& suspects) {
  std::set<std::string> symbols;
  for (const Kind& kind : kinds_of(scene, suspects)) {
    const store::Launch& launch = scene.catalog.launch(kind.first_id);
    if (launch.kind != "kernel") return {};
    symbols.insert(launch.symbol.empty() ? launch.name : launch.symbol);
  }
  return {symbols.begin(), symbols.end()};
}

// compute-sanitizer counts the launches that pass its filter, from the start of the program.
std::string launch_window(const Scene& scene, const std::vector<Suspect>& suspects) {
  if (!scene.process.alone || scene.process.detail == "crash") return {};
  store::Statement counts = scene.database().query(analysis_file("crash/launch_window.sql"),
                                                   suspects.front().launch_id, suspects.back().launch_id);
  counts.step();
  if (counts.integer(2) > 1) return {};  // threads take turns differently in each run
  const std::string skip = counts.integer(0) > 0 ? fmt::format(" --launch-skip {}", counts.integer(0)) : "";
  return fmt::format("{} --launch-count {}", skip, counts.integer(1));
}

}  // namespace

std::vector<Given> given_where(const Scene& scene, const std::function<bool(const Given&)>& matches) {
  std::vector<Given> found;
  for (const Suspect& suspect : scene.suspects) {
    if (suspect.launch_id != suspect.like_id) continue;
    const store::Launch& launch = scene.catalog.launch(suspect.like_id);
    for (const store::Argument& argument : scene.catalog.arguments(launch.argument_set_id)) {
      if (matches({&launch, &argument})) found.push_back({&launch, &argument});
    }
  }
  return found;
}

std::vector<Suspect> holders(const Scene& scene, const std::vector<Given>& given) {
  if (given.empty()) return scene.suspects;
  std::set<int64_t> like_ids;
  for (const Given& one : given) like_ids.insert(one.launch->id);
  std::vector<Suspect> suspects;
  std::ranges::copy_if(scene.suspects, std::back_inserter(suspects),
                       [&](const Suspect& suspect) { return like_ids.contains(suspect.like_id); });
  return suspects;
}

std::string culprit_text(const Scene& scene, const std::vector<Suspect>& suspects) {
  if (!scene.failure.on_gpu) return "The host";
  const auto like_the_first = [&](const Suspect& suspect) {
    return scene.catalog.launch(suspect.like_id).name == scene.catalog.launch(suspects[0].like_id).name;
  };
  const bool one_kernel = !suspects.empty() && std::ranges::all_of(suspects, like_the_first);
  return store::capitalized(launch_name(scene.catalog, one_kernel ? suspects[0].launch_id : 0));
}

std::string deed_text(const Scene& scene, const std::vector<Suspect>& suspects) {
  const std::string& access = scene.failure.access;
  return culprit_text(scene, suspects) + (access == "read"    ? " read"
                                          : access == "write" ? " wrote to"
                                                              : " accessed");
}

std::string location_text(const Failure& failure) {
  return (failure.span_bytes > 1 ? "page " : "address ") + address_text(failure.address.value_or(0));
}

std::string given_text(const Scene& scene, const Given& given) {
  return fmt::format("The {} of {}", argument_text(*given.argument),
                     launch_name(scene.catalog, given.launch->id));
}

std::vector<std::string> suspect_lines(const Scene& scene, const std::vector<Suspect>& suspects) {
  if (suspects.empty()) return {"No unfinished launch was recorded, so the kernel is not known."};
  std::vector<std::string> lines;
  const auto all = static_cast<int64_t>(scene.suspects.size());
  if (!scene.failure.on_gpu) {
    lines.emplace_back("The host had not waited for:");
  } else if (suspects.size() > 1) {
    lines.push_back(fmt::format(
        "The evidence does not decide between {} unfinished launches{}:", count_text(std::ssize(suspects)),
        std::ssize(suspects) < all ? " (of " + count_text(all) + ")" : ""));
  } else {
    const store::Launch& launch = scene.catalog.launch(suspects[0].launch_id);
    const std::string which = all == 1
                                  ? "the only one unfinished on that GPU"
                                  : "singled out by its arguments among " + count_text(all) + " unfinished";
    return {
        source_line(scene.catalog, "Launched", launch.site_id),
        fmt::format("That is launch {} on {}{}, {}.", launch.id, stream_text(scene.catalog, launch.stream_id),
                    launch.kind == "kernel" ? " (" + geometry_text(launch) + ")" : "", which)};
  }
  const std::vector<Kind> kinds = kinds_of(scene, suspects);
  for (size_t index = 0; index < std::min(kinds.size(), kMostKindsListed); ++index) {
    lines.push_back(kind_line(scene, kinds[index]));
  }
  if (kinds.size() > kMostKindsListed) lines.emplace_back("- more, which the view crash_suspects lists");
  return lines;
}

std::string sanitizer_command(const Scene& scene, const std::vector<Suspect>& suspects) {
  const std::vector<std::string> symbols = distinct_symbols(scene, suspects);
  std::string command = "compute-sanitizer";
  if (symbols.size() <= kMostKindsListed) {
    for (const std::string& symbol : symbols) command += " --kernel-name " + shell_word("kne=" + symbol);
  }
  if (symbols.size() == 1) command += launch_window(scene, suspects);
  return printable(command + " " + (scene.process.command.empty() ? "PROGRAM" : scene.process.command));
}

}  // namespace uvmprof::analysis::crash
