#include "analysis/plan/edits.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
#include "source_hints/source_text.hpp"
#include "wording/fix_code.hpp"
#include "wording/phrases.hpp"

namespace uvmprof::analysis {
namespace {

using record::Calls;
using record::HintAction;
using wording::FixCode;
using Code = std::vector<FixCode::Line>;

enum class Anchor : uint8_t { allocation, launch, graph, wait };

Anchor anchor_of(const PlannedHint& hint) {
  if (hint.wait != nullptr) return Anchor::wait;
  if (hint.trigger->place->kind == record::SiteKind::allocation) return Anchor::allocation;
  return hint.trigger->is_graph ? Anchor::graph : Anchor::launch;
}

const LineCall& line_of(const PlannedHint& hint) {
  return hint.wait != nullptr ? hint.wait->line : hint.trigger->line;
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
std::string name_in_scope(profile::Catalog& catalog, const CallSequence& sequence, const PlannedHint& hint) {
  constexpr int64_t kNearbyLaunches = 16;
  const std::string& function = catalog.site(line_of(hint).site_id).function;
  const int64_t address = catalog.allocation(hint.allocation_id).address;
  const int64_t own = sequence.number_of_launch(hint.trigger->launch_id);
  const int64_t direction = hint.wait != nullptr ? -1 : 1;
  for (int64_t number = own;
       number >= 1 && number <= std::ssize(sequence.launches) && std::abs(number - own) < kNearbyLaunches;
       number += direction) {
    const profile::Launch& launch = catalog.launch(sequence.launch(number).launch_id);
    const profile::Site& site = catalog.site(launch.site_id);
    for (const profile::Argument& argument : catalog.arguments(launch.argument_set_id)) {
      if (site.function != function || argument.address != address || argument.is_inside_struct()) continue;
      if (std::string name = kernel_argument(site.source_text, argument.parameter); !name.empty())
        return name;
    }
  }
  return {};
}

Code code_for(profile::Catalog& catalog, const CallSequence& sequence, const PlannedHint& hint) {
  FixCode code(catalog, hint.allocation_id);
  const Anchor anchor = anchor_of(hint);
  const bool at_allocation = anchor == Anchor::allocation;
  if (anchor == Anchor::launch || anchor == Anchor::wait) {
    const std::string& statement = catalog.site(line_of(hint).site_id).source_text;
    code.name_stream(anchor == Anchor::wait ? argument_after(statement, "StreamSynchronize(", 0)
                                            : argument_after(statement, "<<<", 3));
  }
  const LineCall& made = sequence.allocations.at(hint.allocation_id).line;
  if (std::string name =
          at_allocation || hint.trigger->is_graph ? "" : name_in_scope(catalog, sequence, hint);
      !name.empty()) {
    code.rename(std::move(name));
  } else if (!at_allocation && sequence.lines_with_siblings.contains(made.site_id)) {
    const std::string stand_in = fmt::format("buffer_{}", hint.allocation_id);
    code.comment(fmt::format("Here `{}` stands for the {} allocation made at {}.", stand_in,
                             wording::ordinal_text(made.number), wording::place_text(catalog, made.site_id)));
    code.rename(stand_in);
  }
  const DeviceId gpu = at_allocation ? catalog.allocation(hint.allocation_id).device_id
                                     : catalog.launch(hint.trigger->launch_id).device_id;
  const StreamId stream_id = hint.wait != nullptr ? hint.wait->stream_id : hint.trigger->stream_id;
  using profile::FixAction;
  constexpr std::array kActions{FixAction::prefetch_to_gpu,  FixAction::prefetch_to_host,
                                FixAction::prefetch_to_host, FixAction::set_read_mostly,
                                FixAction::keep_on_host,     FixAction::set_accessed_by};
  for (const Range& range : hint.ranges) {
    if (hint.action == HintAction::to_host_async) code.unblock(stream_id);
    code.add({.action = kActions.at(static_cast<size_t>(hint.action)),
              .allocation_id = hint.allocation_id,
              .range = range,
              .device_id = gpu,
              .stream_id = stream_id});
  }
  if (hint.action == HintAction::to_host) code.wait_for(stream_id);
  return code.lines();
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

// The statements of one line, in the order of their first use, each with the calls that need it.
using Statements = std::vector<std::pair<Code, Calls>>;

std::string text_of(const Statements& statements, int64_t all_calls, bool is_script) {
  std::map<Calls, Code> bodies;
  for (const auto& [code, calls] : statements) {
    Code& body = bodies[calls];
    for (const FixCode::Line& line : code) {
      if (line.is_needed_once) std::erase(body, line);
      body.push_back(line);
    }
  }
  std::vector<std::string> lines;
  for (const auto& [calls, body] : bodies) {
    const bool always = calls.count() == all_calls;
    const bool in_block = !always && !is_script;
    if (!always && is_script)
      lines.push_back("# Only at these runs of the line, counted from 1: " + calls.text());
    if (in_block)
      lines.push_back(fmt::format("if (static long uvm_call = 0; ++uvm_call, {}) {{", condition(calls)));
    for (const FixCode::Line& line : body) lines.push_back((in_block ? "  " : "") + line.text);
    if (in_block) lines.emplace_back("}");
  }
  return wording::joined_lines(lines);
}

}  // namespace

std::vector<Edit> edits_for(profile::Catalog& catalog, const CallSequence& sequence,
                            std::span<const PlannedHint* const> hints) {
  std::map<std::pair<Anchor, SiteId>, std::vector<const PlannedHint*>> by_line;
  for (const PlannedHint* hint : hints) by_line[{anchor_of(*hint), line_of(*hint).site_id}].push_back(hint);

  std::vector<Edit> edits;
  for (auto& [key, here] : by_line) {
    const auto& [anchor, site_id] = key;
    std::ranges::stable_sort(
        here, {}, [](const PlannedHint* hint) { return std::pair(line_of(*hint).number, hint->action); });
    Statements statements;
    std::map<Code, size_t> positions;
    for (const PlannedHint* hint : here) {
      const auto [entry, is_new] =
          positions.try_emplace(code_for(catalog, sequence, *hint), statements.size());
      if (is_new) statements.emplace_back(entry->first, Calls());
      statements[entry->second].second.add(line_of(*hint).number);
    }
    const auto& totals = anchor == Anchor::allocation ? sequence.allocations_on_line
                         : anchor == Anchor::wait     ? sequence.waits_on_line
                                                      : sequence.launches_on_line;
    constexpr std::array kPlaces{"after the allocation at ", "before the launch at ",
                                 "before the launch of the graph that begins with the work from ",
                                 "after the wait at "};
    // The line of a graph's node is not where the graph is launched.
    const profile::Site& site = catalog.site(anchor == Anchor::graph ? SiteId() : site_id);
    edits.push_back(
        {.file = site.file,
         .line = site.line,
         .goes_before = anchor == Anchor::launch || anchor == Anchor::graph,
         .place = kPlaces[static_cast<size_t>(anchor)] + wording::place_text(catalog, site_id),
         .source_text = site.source_text,
         .code = text_of(statements, totals.at(site_id), catalog.site(site_id).file.ends_with(".py"))});
  }
  return edits;
}

}  // namespace uvmprof::analysis
