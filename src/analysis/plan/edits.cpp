#include "analysis/plan/edits.hpp"

#include <fmt/core.h>

#include <sstream>

#include "analysis/clues/source_text.hpp"
#include "analysis/findings/fix_code.hpp"
#include "base/text.hpp"
#include "store/phrases.hpp"

namespace uvmprof::analysis {
namespace {

using record::Calls;
using record::HintAction;

enum class Anchor : uint8_t { allocation, launch, graph, wait };

Anchor anchor_of(const Need& need) {
  if (need.wait != nullptr) return Anchor::wait;
  if (need.trigger->place->kind == record::SiteKind::allocation) return Anchor::allocation;
  return need.trigger->is_graph ? Anchor::graph : Anchor::launch;
}

const LineCall& line_of(const Need& need) {
  return need.wait != nullptr ? need.wait->line : need.trigger->line;
}

// One of the arguments that follow `opener` in the code, if it is just a name.
std::string argument_after(std::string_view code, std::string_view opener, int64_t position) {
  if (code.find(opener) == std::string_view::npos) return {};
  code.remove_prefix(code.find(opener) + opener.size());
  int depth = 0;
  for (size_t start = 0, at = 0; at < code.size(); ++at) {
    const char letter = code[at];
    if (depth == 0 && (letter == ',' || letter == ')' || code.substr(at).starts_with(">>>"))) {
      const std::string_view argument = trimmed(code.substr(start, at - start));
      if (position-- == 0) return std::string(is_plain_expression(argument) ? argument : "");
      if (letter != ',') break;
      start = at + 1;
    }
    depth += static_cast<int>(letter == '(' || letter == '[' || letter == '{');
    depth -= static_cast<int>(letter == ')' || letter == ']' || letter == '}');
  }
  return {};
}

std::string kernel_argument(std::string_view launch, int64_t parameter) {
  return argument_after(launch.substr(std::min(launch.size(), launch.find(">>>"))), "(", parameter);
}

// The function that launches may not know a buffer by the name that it was allocated under.
std::string name_in_scope(store::Catalog& catalog, const Itinerary& itinerary, const Need& need) {
  constexpr int64_t kNearbyLaunches = 16;
  const std::string& function = catalog.site(line_of(need).site_id).function;
  const int64_t address = catalog.allocation(need.allocation_id).address;
  const int64_t own = itinerary.number_of_launch(need.trigger->id);
  const int64_t direction = need.wait != nullptr ? -1 : 1;
  for (int64_t number = own;
       number >= 1 && number <= std::ssize(itinerary.launches) && std::abs(number - own) < kNearbyLaunches;
       number += direction) {
    const store::Launch& launch = catalog.launch(itinerary.launch(number).id);
    const store::Site& site = catalog.site(launch.site_id);
    for (const store::Argument& argument : catalog.arguments(launch.argument_set_id)) {
      if (site.function != function || argument.address != address || argument.is_inside_struct()) continue;
      if (std::string name = kernel_argument(site.source_text, argument.parameter); !name.empty())
        return name;
    }
  }
  return {};
}

std::string code_for(store::Catalog& catalog, const Itinerary& itinerary, const Need& need) {
  findings::FixCode code(catalog, need.allocation_id);
  const Anchor anchor = anchor_of(need);
  const bool at_allocation = anchor == Anchor::allocation;
  if (anchor == Anchor::launch || anchor == Anchor::wait) {
    const std::string& statement = catalog.site(line_of(need).site_id).source_text;
    code.name_stream(anchor == Anchor::wait ? argument_after(statement, "StreamSynchronize(", 0)
                                            : argument_after(statement, "<<<", 3));
  }
  const LineCall& made = itinerary.allocations.at(need.allocation_id).line;
  if (std::string name =
          at_allocation || need.trigger->is_graph ? "" : name_in_scope(catalog, itinerary, need);
      !name.empty()) {
    code.rename(std::move(name));
  } else if (!at_allocation && itinerary.lines_with_siblings.contains(made.site_id)) {
    const std::string stand_in = fmt::format("buffer_{}", need.allocation_id);
    code.comment(fmt::format("Here `{}` stands for the {} allocation made at {}.", stand_in,
                             store::ordinal_text(made.number), store::place_text(catalog, made.site_id)));
    code.rename(stand_in);
  }
  const int64_t gpu = at_allocation ? catalog.allocation(need.allocation_id).device_id
                                    : catalog.launch(need.trigger->id).device_id;
  const int64_t stream_id = need.wait != nullptr ? need.wait->stream_id : need.trigger->stream_id;
  for (const Range& range : need.ranges) {
    switch (need.action) {
      case HintAction::to_gpu: code.prefetch(range, gpu, stream_id); break;
      case HintAction::to_host: code.prefetch(range, 0, stream_id); break;
      case HintAction::to_host_async:
        code.statement(fmt::format(
            "cudaLaunchHostFunc({}, [](void*) {{}}, nullptr);  // so that the next call does not block",
            code.stream(stream_id)));
        code.prefetch(range, 0, stream_id);
        break;
      case HintAction::read_mostly: code.advise(range, "SetReadMostly", gpu); break;
      case HintAction::accessed_by: code.advise(range, "SetAccessedBy", gpu); break;
      case HintAction::keep_on_host: code.keep_on_host(range, gpu); break;
    }
  }
  if (need.action == HintAction::to_host)
    code.statement(fmt::format("cudaStreamSynchronize({});", code.stream(stream_id)));
  return code.text();
}

std::string condition(const Calls& calls) {
  std::string text;
  for (const auto& [first, last, step] : calls.runs) {
    text += text.empty() ? "" : " || ";
    if (first == last) {
      text += fmt::format("uvm_call == {}", first);
    } else if (first + step == last) {
      text += fmt::format("uvm_call == {} || uvm_call == {}", first, last);
    } else {
      const std::string test =
          fmt::format("uvm_call >= {} && uvm_call <= {}{}", first, last,
                      step == 1 ? "" : fmt::format(" && uvm_call % {} == {}", step, first % step));
      text += calls.runs.size() == 1 ? test : "(" + test + ")";
    }
  }
  return text;
}

// The statements of one line, each with the calls that need it.
class Statements {
 public:
  void add(const std::string& code, int64_t call) {
    calls_.try_emplace(code, calls_.size(), Calls()).first->second.second.add(call);
  }

  std::string text(int64_t all_calls, bool is_script) const {
    std::map<size_t, std::pair<std::string, Calls>> in_order;
    for (const auto& [code, entry] : calls_) in_order[entry.first] = {code, entry.second};
    std::map<Calls, std::vector<std::string>> groups;
    for (const auto& [position, entry] : in_order) groups[entry.second].push_back(entry.first);

    std::vector<std::string> lines;
    for (const auto& [calls, codes] : groups) {
      const bool always = calls.count() == all_calls;
      const bool in_block = !always && !is_script;
      if (!always && is_script)
        lines.push_back("# Only at these runs of the line, counted from 1: " + calls.text());
      if (in_block)
        lines.push_back(fmt::format("if (static long uvm_call = 0; ++uvm_call, {}) {{", condition(calls)));
      std::istringstream body(store::joined_lines(codes));
      const auto first = std::ssize(lines);
      for (std::string line; std::getline(body, line);) {
        // These are needed only once, at the end.
        const bool closes = line.starts_with("//") || line.starts_with("cudaStreamSynchronize");
        if (in_block) line.insert(0, "  ");
        if (closes) lines.erase(std::remove(lines.begin() + first, lines.end(), line), lines.end());
        lines.push_back(line);
      }
      if (in_block) lines.emplace_back("}");
    }
    return store::joined_lines(lines);
  }

 private:
  std::map<std::string, std::pair<size_t, Calls>> calls_;  // with the order of first use
};

}  // namespace

std::vector<Edit> edits_for(store::Catalog& catalog, const Itinerary& itinerary,
                            std::span<const Need* const> needs) {
  std::map<std::pair<Anchor, int64_t>, std::vector<const Need*>> by_line;
  for (const Need* need : needs) by_line[{anchor_of(*need), line_of(*need).site_id}].push_back(need);

  std::vector<Edit> edits;
  for (auto& [key, here] : by_line) {
    const auto& [anchor, site_id] = key;
    std::ranges::stable_sort(here, {},
                             [](const Need* need) { return std::pair(line_of(*need).number, need->action); });
    Statements statements;
    for (const Need* need : here) statements.add(code_for(catalog, itinerary, *need), line_of(*need).number);
    const auto& totals = anchor == Anchor::allocation ? itinerary.allocations_on_line
                         : anchor == Anchor::wait     ? itinerary.waits_on_line
                                                      : itinerary.launches_on_line;
    constexpr std::array kPlaces{"after the allocation at ", "before the launch at ",
                                 "before the launch of the graph that begins with the work from ",
                                 "after the wait at "};
    // The line of a graph's node is not where the graph is launched.
    const store::Site& site = catalog.site(anchor == Anchor::graph ? 0 : site_id);
    edits.push_back(
        {.file = site.file,
         .line = site.line,
         .goes_before = anchor == Anchor::launch || anchor == Anchor::graph,
         .place = kPlaces[static_cast<size_t>(anchor)] + store::place_text(catalog, site_id),
         .source_text = site.source_text,
         .code = statements.text(totals.at(site_id), catalog.site(site_id).file.ends_with(".py"))});
  }
  return edits;
}

}  // namespace uvmprof::analysis
