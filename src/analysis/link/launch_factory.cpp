#include "analysis/link/launch_factory.hpp"

#include "record/clock.hpp"
#include "source_hints/signature.hpp"

namespace uvmprof::analysis {
namespace {

using record::kLatestNs;
using record::LaunchKind;
using record::Outcome;

// Both are 0 after a GPU fault, and the end is 0 for work that was still running.
bool has_times(const record::Execution& execution) {
  return execution.outcome == Outcome::ran && execution.start_ns > 0 &&
         execution.end_ns >= execution.start_ns && execution.end_ns < kLatestNs;
}

// One call can be carried out as several operations.
void add_times(Launch& launch, const record::Execution& execution) {
  if (!has_times(execution)) return;
  launch.start_ns = std::min(launch.start_ns.value_or(INT64_MAX), execution.start_ns);
  launch.end_ns = std::max(launch.end_ns.value_or(0), execution.end_ns);
}

// A call that left no record may have mapped that address again, and the kernel did run to its end.
void excuse_stale_device_pointers(Launch& launch) {
  for (PointerArgument& pointer : launch.pointers) {
    if (launch.end_ns && pointer.dangling && pointer.allocation->made.kind == record::MemoryKind::device)
      pointer = {pointer.word};
  }
}

}  // namespace

void LaunchFactory::define(const record::GraphNode& node, std::span<const record::Argument> arguments) {
  graphs_[node.graph][node.node] = {node.work, {arguments.begin(), arguments.end()}};
}

LaunchPtr LaunchFactory::make_one(const record::Launch& call, const record::Work& work,
                                  std::span<const record::Argument> arguments) {
  const bool is_kernel = work.kind == LaunchKind::kernel;
  LaunchPtr launch = new Launch();
  launch->id = process_.tables.launches.next_id();
  launch->work = work;
  launch->thread = call.thread;
  launch->graph = call.graph;
  launch->name = is_kernel ? process_.code.symbol(work.name) : process_.code.name(work.name);
  launch->device = process_.device_of_context(call.context);
  launch->stream = process_.stream(call.context, call.stream);
  launch->range = threads_.range(call.thread);
  launch->place = process_.code.place(work.stack, StackOf::launch);
  if (!launch->place.site) launch->place = process_.code.place(call.work.stack, StackOf::launch);
  launch->call_ns = launch->earliest_ns = call.time_ns;
  if (is_kernel && work.parameters != 0) {
    const auto [access_model, is_new] = access_models_.try_emplace(launch->name);
    if (is_new)
      access_model->second.reaches_unnamed = takes_a_table(symbols::demangle(process_.code.text(work.name)));
    launch->access_model = &access_model->second;
  }

  if (!is_kernel) launch->operands = {space_.at(work.address), space_.at(work.source)};

  launch->pointers.reserve(arguments.size());
  for (const record::Argument& word : arguments) {
    PointerArgument& pointer = launch->pointers.emplace_back(PointerArgument{word, space_.at(word.value)});
    if (pointer.allocation) pointer.allocation->note_use();
    if (pointer.allocation || !space_.ended_at(word.value)) continue;
    pointer.allocation = space_.ended_at(word.value);
    pointer.dangling = true;
  }
  return launch;
}

void LaunchFactory::make_nodes(const record::Launch& call, std::vector<record::Execution>& executions,
                               std::vector<LaunchPtr>& out) {
  const std::map<uint64_t, Node>& nodes = graphs_[call.graph];
  if (executions.empty()) {
    for (const auto& [id, node] : nodes)
      out.emplace_back(make_one(call, node.work, node.arguments))->graph_node = id;
    return;
  }
  std::sort(executions.begin(), executions.end(),
            [](const record::Execution& left, const record::Execution& right) {
              return std::pair(left.start_ns, left.graph_node) < std::pair(right.start_ns, right.graph_node);
            });
  for (const record::Execution& execution : executions) {
    const auto node = nodes.find(execution.graph_node);
    // What ran has the last word: a description that disagrees with it belongs to another node.
    const bool is_described =
        node != nodes.end() && node->second.work.kind == execution.kind &&
        (execution.name == record::TextId{} ||
         process_.code.symbol(execution.name) == process_.code.symbol(node->second.work.name));
    out.push_back(is_described ? make_one(call, node->second.work, node->second.arguments)
                               : make_one(call, {.name = execution.name, .kind = execution.kind}, {}));
    out.back()->graph_node = execution.graph_node;
    add_times(*out.back(), execution);
  }
}

void LaunchFactory::make(const record::Launch& call, std::span<const record::Argument> arguments,
                         std::vector<record::Execution> executions, std::vector<LaunchPtr>& out) {
  const auto outcome = [&](Outcome wanted) {
    return std::find_if(executions.begin(), executions.end(),
                        [&](const record::Execution& execution) { return execution.outcome == wanted; });
  };
  out.clear();
  if (outcome(Outcome::captured) != executions.end()) return;
  const bool rejected = outcome(Outcome::rejected) != executions.end();
  if (call.work.kind == LaunchKind::graph && !rejected) make_nodes(call, executions, out);
  if (out.empty()) {
    Launch& launch = *out.emplace_back(make_one(call, call.work, arguments));
    launch.rejected = rejected;
    for (const record::Execution& execution : executions) add_times(launch, execution);
    // A blocking copy that the CPU carried out has no record of its own.
    const auto returned = outcome(Outcome::returned);
    if (returned != executions.end() && !launch.end_ns) {
      launch.done_ns = std::clamp(returned->end_ns, call.time_ns, kLatestNs);
    }
  }
  if (process_.sees_every_call()) return;
  for (const LaunchPtr& launch : out) excuse_stale_device_pointers(*launch);
}

LaunchPtr LaunchFactory::make_nameless(const record::Execution& execution) {
  const bool is_timed = has_times(execution);
  if (!is_timed && execution.kind != LaunchKind::kernel) return nullptr;
  // One whose times were lost is put on no stream, since no wait can be known to have covered it.
  const uint32_t context = is_timed ? process_.context_of_stream(execution.stream) : 0;
  LaunchPtr launch = make_one({.time_ns = is_timed ? execution.start_ns : process_.latest_ns,
                               .context = context,
                               .stream = context != 0 ? execution.stream : 0},
                              {.name = execution.name, .kind = execution.kind}, {});
  launch->lacks_call = true;
  launch->graph_node = execution.graph_node;
  add_times(*launch, execution);
  return launch;
}

}  // namespace uvmprof::analysis
