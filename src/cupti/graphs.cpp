// A graph launch names no kernel and no pointer, so what each node does is journalled when the graph is
// instantiated or updated. Instantiation clones the nodes, and CUPTI's records carry the clones' ids.
#include "cupti/graphs.hpp"

#include "cupti/call_stacks.hpp"
#include "cupti/driver_api.hpp"
#include "cupti/kernel_parameters.hpp"
#include "cupti/launches.hpp"
#include "cupti/memory.hpp"
#include "cupti/recorder.hpp"
#include "cupti/waits.hpp"

// CUPTI 12.2 and older lack it, and the program may have loaded one of those first.
#pragma weak cuptiGetGraphExecId

namespace uvmprof::cupti {
namespace {

struct Node {
  CUgraphNode source;  // in the graph that was instantiated
  CUgraphNode child;   // the outermost child-graph node that holds it, if any
  uint64_t id = 0;     // of its clone
  record::Work work;
  std::vector<record::Argument> arguments;
};

// What a graph does, its child graphs included.
struct Contents {
  std::vector<Node> nodes;  // those that do GPU work, in the order that they were added
  std::vector<NewMemory> allocated;
  std::vector<CUdeviceptr> freed;
  bool signals_host = false;
};

struct Executable : Contents {
  uint32_t id = 0;
};

struct Graphs {
  std::mutex mutex;
  std::unordered_map<CUgraphNode, record::StackId> made_at;
  std::unordered_map<CUgraphExec, Executable> executables;
};

// The instantiation in progress on this thread. A child graph's nodes are moved into their parent as it goes.
struct Instantiation {
  struct Clone {
    CUgraphNode handle;  // null once destroyed
    uint64_t id;
  };

  bool active = false;
  std::unordered_map<CUgraphNode, CUgraphNode> sources;  // by clone
  std::unordered_map<CUgraphNode, Clone> latest_clones;  // by source
};

template <typename Parameters>
void describe(const Parameters& parameters, Node& node) {
  node.arguments.clear();
  const record::StackId stack = node.work.stack;
  if constexpr (requires { parameters.kernelParams; }) {
    CUfunction function = parameters.func;
    if constexpr (requires { parameters.kern; }) {
      if (function == nullptr) function = reinterpret_cast<CUfunction>(parameters.kern);
    }
    node.work = describe_kernel({.function = function,
                                 .grid = {parameters.gridDimX, parameters.gridDimY, parameters.gridDimZ},
                                 .block = {parameters.blockDimX, parameters.blockDimY, parameters.blockDimZ},
                                 .parameters = parameters.kernelParams,
                                 .extra = parameters.extra},
                                node.arguments);
  } else if constexpr (requires { parameters.elementSize; }) {
    node.work = {.address = parameters.dst,
                 .bytes = strided_bytes(parameters.width * parameters.elementSize, parameters.pitch,
                                        parameters.height),
                 .name = recorder().text("memset node"),
                 .kind = record::LaunchKind::memset};
  } else {
    node.work = describe_copy(parameters);
    node.work.name = recorder().text("memcpy node");
  }
  node.work.stack = stack;
}

void collect_nodes(CUgraph graph, CUgraphNode child, Contents& out);

void collect_node(CUgraphNode handle, CUgraphNode child, Contents& out) {
  CUgraphNodeType type = CU_GRAPH_NODE_TYPE_EMPTY;
  UVMPROF_DRIVER(cuGraphNodeGetType, handle, &type);
  if (type == CU_GRAPH_NODE_TYPE_KERNEL) {
    CUDA_KERNEL_NODE_PARAMS kernel{};
    UVMPROF_DRIVER(cuGraphKernelNodeGetParams, handle, &kernel);
    describe(kernel, out.nodes.emplace_back(Node{handle, child}));
  } else if (type == CU_GRAPH_NODE_TYPE_MEMCPY) {
    CUDA_MEMCPY3D copy{};
    UVMPROF_DRIVER(cuGraphMemcpyNodeGetParams, handle, &copy);
    describe(copy, out.nodes.emplace_back(Node{handle, child}));
  } else if (type == CU_GRAPH_NODE_TYPE_MEMSET) {
    CUDA_MEMSET_NODE_PARAMS set{};
    UVMPROF_DRIVER(cuGraphMemsetNodeGetParams, handle, &set);
    describe(set, out.nodes.emplace_back(Node{handle, child}));
  } else if (type == CU_GRAPH_NODE_TYPE_CONDITIONAL) {
    // Its body cannot be read, and CUPTI ties the body's work to no call.
    out.nodes.push_back(
        {handle, child, 0, {.name = recorder().text("conditional node"), .kind = record::LaunchKind::graph}});
  } else if (type == CU_GRAPH_NODE_TYPE_GRAPH) {
    if (CUgraph inner = nullptr;
        UVMPROF_DRIVER(cuGraphChildGraphNodeGetGraph, handle, &inner) == CUDA_SUCCESS)
      collect_nodes(inner, child != nullptr ? child : handle, out);
  } else if (type == CU_GRAPH_NODE_TYPE_MEM_ALLOC) {
    CUDA_MEM_ALLOC_NODE_PARAMS memory{};
    UVMPROF_DRIVER(cuGraphMemAllocNodeGetParams, handle, &memory);
    out.allocated.push_back({memory.dptr, memory.bytesize, place_at(memory.poolProps.location), true});
  } else if (type == CU_GRAPH_NODE_TYPE_MEM_FREE) {
    UVMPROF_DRIVER(cuGraphMemFreeNodeGetParams, handle, &out.freed.emplace_back());
  } else if (type != CU_GRAPH_NODE_TYPE_EMPTY && type != CU_GRAPH_NODE_TYPE_WAIT_EVENT) {
    out.signals_host = true;  // a host function, an event, a value, a semaphore, or something newer
  }
}

void collect_nodes(CUgraph graph, CUgraphNode child, Contents& out) {
  size_t count = 0;
  if (UVMPROF_DRIVER(cuGraphGetNodes, graph, nullptr, &count) != CUDA_SUCCESS || count == 0) return;
  std::vector<CUgraphNode> handles(count);
  if (UVMPROF_DRIVER(cuGraphGetNodes, graph, handles.data(), &count) != CUDA_SUCCESS) return;
  for (CUgraphNode handle : handles) collect_node(handle, child, out);
}

// A graph may free memory and use the same addresses again. All its nodes are journalled at its launch, so
// allocations that overlap become one.
void join_overlapping(std::vector<NewMemory>& allocated) {
  std::ranges::sort(allocated, {}, &NewMemory::address);
  std::vector<NewMemory> apart;
  for (const NewMemory& memory : allocated) {
    if (apart.empty() || memory.address >= apart.back().address + apart.back().bytes) apart.push_back(memory);
    apart.back().bytes = std::max(apart.back().bytes, memory.address + memory.bytes - apart.back().address);
  }
  allocated = std::move(apart);
}

Contents contents_of(CUgraph graph) {
  Contents contents;
  collect_nodes(graph, nullptr, contents);
  // What is allocated more often than it is freed outlives the launch.
  std::unordered_map<uint64_t, int> balance;
  for (const NewMemory& memory : contents.allocated) ++balance[memory.address];
  std::erase_if(contents.freed, [&](CUdeviceptr address) { return --balance[address] > 0; });
  join_overlapping(contents.allocated);

  Graphs& graphs = process_state<Graphs>();
  const std::lock_guard lock(graphs.mutex);
  for (Node& node : contents.nodes) {
    if (const auto made = graphs.made_at.find(node.source); made != graphs.made_at.end())
      node.work.stack = made->second;
  }
  return contents;
}

void journal(uint32_t graph, const Node& node) {
  if (node.id == 0) return;
  recorder().add(
      record::GraphNode{.time_ns = record::now_ns(), .node = node.id, .work = node.work, .graph = graph},
      node.arguments);
}

// CUDA forbids concurrent use of one executable graph, so the entry needs no lock once found.
Executable* find_executable(CUgraphExec handle) {
  Graphs& graphs = process_state<Graphs>();
  const std::lock_guard lock(graphs.mutex);
  const auto found = graphs.executables.find(handle);
  return found == graphs.executables.end() ? nullptr : &found->second;
}

// An update pairs nodes by the order that they were added in. If the two lists are not alike, the parameters
// become unknown: stale ones would blame the wrong node.
void update_from(CUgraphExec handle, CUgraphNode only_child, CUgraph graph) {
  Executable* executable = find_executable(handle);
  if (executable == nullptr) return;
  std::vector<Node*> targets;
  for (Node& node : executable->nodes) {
    if (only_child == nullptr || node.child == only_child) targets.push_back(&node);
  }
  Contents contents = contents_of(graph);
  const std::vector<Node>& updates = contents.nodes;
  if (only_child == nullptr) {
    executable->allocated = std::move(contents.allocated);
    executable->freed = std::move(contents.freed);
  }
  const bool alike =
      std::equal(targets.begin(), targets.end(), updates.begin(), updates.end(),
                 [](const Node* old, const Node& update) { return old->work.kind == update.work.kind; });
  for (size_t index = 0; index < targets.size(); ++index) {
    Node& node = *targets[index];
    node.work = alike ? updates[index].work : record::Work{.kind = node.work.kind};
    node.arguments = alike ? updates[index].arguments : std::vector<record::Argument>();
    journal(executable->id, node);
  }
}

template <typename Parameters>
void update_node(CUgraphExec handle, CUgraphNode source, const Parameters& parameters) {
  Executable* executable = find_executable(handle);
  if (executable == nullptr) return;
  for (Node& node : executable->nodes) {
    if (node.source != source) continue;
    describe(parameters, node);
    journal(executable->id, node);
  }
}

template <typename Parameters>
struct Instantiate {
  static void entry(Call& /*call*/) { thread_state<Instantiation>() = {.active = true}; }
  static void failure(Call& /*call*/) { thread_state<Instantiation>() = {}; }

  static void success(Call& call) {
    const auto& request = call.parameters<Parameters>();
    Instantiation done = std::exchange(thread_state<Instantiation>(), {});
    Executable executable{contents_of(request.hGraph)};
    if (&cuptiGetGraphExecId == nullptr ||
        cuptiGetGraphExecId(*request.phGraphExec, &executable.id) != CUPTI_SUCCESS)
      return;
    for (Node& node : executable.nodes) {
      auto [clone, id] = done.latest_clones[node.source];
      if (clone != nullptr) cuptiGetGraphNodeId(clone, &id);
      // A node that CUPTI will never report needs only an id of its own.
      node.id = id == 0 && node.work.kind == record::LaunchKind::graph ? address_of(node.source) : id;
      journal(executable.id, node);
    }
    Graphs& graphs = process_state<Graphs>();
    const std::lock_guard lock(graphs.mutex);
    graphs.executables[*request.phGraphExec] = std::move(executable);
  }
};

template <typename Parameters>
struct Update {
  static void success(Call& call) {
    const auto& request = call.parameters<Parameters>();
    if constexpr (requires { request.hGraph; }) {
      update_from(request.hGraphExec, nullptr, request.hGraph);
    } else if constexpr (requires { request.childGraph; }) {
      update_from(request.hGraphExec, request.hNode, request.childGraph);
    } else if constexpr (requires { request.copyParams; }) {
      update_node(request.hGraphExec, request.hNode, *request.copyParams);
    } else if constexpr (requires { request.memsetParams; }) {
      update_node(request.hGraphExec, request.hNode, *request.memsetParams);
    } else if constexpr (requires { request.nodeParams->kernelParams; }) {
      update_node(request.hGraphExec, request.hNode, *request.nodeParams);
    } else {
      const CUgraphNodeParams& any = *request.nodeParams;
      if (any.type == CU_GRAPH_NODE_TYPE_KERNEL) update_node(request.hGraphExec, request.hNode, any.kernel);
      if (any.type == CU_GRAPH_NODE_TYPE_MEMSET) update_node(request.hGraphExec, request.hNode, any.memset);
      if (any.type == CU_GRAPH_NODE_TYPE_MEMCPY)
        update_node(request.hGraphExec, request.hNode, any.memcpy.copyParams);
      if (any.type == CU_GRAPH_NODE_TYPE_GRAPH)
        update_from(request.hGraphExec, request.hNode, any.graph.graph);
    }
  }
};

template <typename Parameters>
struct LaunchGraph {
  static void entry(Call& call) {
    const auto& [handle, stream] = call.parameters<Parameters>();  // the two variants name them differently
    const Executable* executable = find_executable(handle);
    LaunchDetails details;
    if (executable != nullptr) {
      const auto is_timed = [](const Node& node) { return node.work.kind != record::LaunchKind::graph; };
      details = {.graph = executable->id,
                 .executions = static_cast<uint32_t>(std::ranges::count_if(executable->nodes, is_timed))};
      for (const NewMemory& memory : executable->allocated) record_allocation(call, memory);
    }
    record_launch(call, stream, {.kind = record::LaunchKind::graph}, details);
    if (executable == nullptr || executable->signals_host) record_possible_wait();
  }

  static void success(Call& call) {
    const auto& [handle, stream] = call.parameters<Parameters>();
    if (const Executable* executable = find_executable(handle)) {
      for (const CUdeviceptr address : executable->freed) record_free(call, address, stream);
    }
  }
};

template <typename Parameters>
struct Destroy {
  static void entry(Call& call) {
    Graphs& graphs = process_state<Graphs>();
    const std::lock_guard lock(graphs.mutex);
    if (const auto entry = graphs.executables.extract(call.parameters<Parameters>().hGraphExec)) {
      recorder().add(record::GraphDestroyed{.time_ns = record::now_ns(), .graph = entry.mapped().id});
    }
  }
};

}  // namespace

void on_node_created(const CUpti_GraphData& graph) {
  if (thread_state<Instantiation>().active) return;
  const record::StackId stack = current_stack();
  Graphs& graphs = process_state<Graphs>();
  const std::lock_guard lock(graphs.mutex);
  graphs.made_at[graph.node] = stack;
}

void on_node_cloned(const CUpti_GraphData& graph) {
  if (Instantiation& instantiation = thread_state<Instantiation>(); instantiation.active) {
    const auto earlier = instantiation.sources.find(graph.originalNode);
    CUgraphNode source = earlier == instantiation.sources.end() ? graph.originalNode : earlier->second;
    instantiation.sources[graph.node] = source;
    Instantiation::Clone& clone = instantiation.latest_clones[source] = {graph.node};
    cuptiGetGraphNodeId(graph.node, &clone.id);
    return;
  }
  Graphs& graphs = process_state<Graphs>();
  const std::lock_guard lock(graphs.mutex);
  if (const auto made = graphs.made_at.find(graph.originalNode); made != graphs.made_at.end()) {
    graphs.made_at[graph.node] = record::StackId{made->second};
  }
}

void on_node_destroyed(const CUpti_GraphData& graph) {
  Instantiation& instantiation = thread_state<Instantiation>();
  if (const auto source = instantiation.sources.extract(graph.node)) {
    CUgraphNode& latest = instantiation.latest_clones[source.mapped()].handle;
    if (latest == graph.node) latest = nullptr;
  }
  Graphs& graphs = process_state<Graphs>();
  const std::lock_guard lock(graphs.mutex);
  graphs.made_at.erase(graph.node);
}

void add_graph_hooks(Hooks& hooks) {
  UVMPROF_HOOK(hooks, cuGraphInstantiate, Instantiate);
  UVMPROF_HOOK(hooks, cuGraphExecUpdate, Update);
  UVMPROF_HOOK(hooks, cuGraphExecKernelNodeSetParams, Update);
  UVMPROF_HOOK(hooks, cuGraphInstantiate_v2, Instantiate);
  UVMPROF_HOOK(hooks, cuGraphInstantiateWithFlags, Instantiate);
  UVMPROF_HOOK_BOTH(hooks, cuGraphInstantiateWithParams, ptsz, Instantiate);
  UVMPROF_HOOK(hooks, cuGraphExecUpdate_v2, Update);
  UVMPROF_HOOK(hooks, cuGraphExecKernelNodeSetParams_v2, Update);
  UVMPROF_HOOK(hooks, cuGraphExecMemcpyNodeSetParams, Update);
  UVMPROF_HOOK(hooks, cuGraphExecMemsetNodeSetParams, Update);
  UVMPROF_HOOK(hooks, cuGraphExecChildGraphNodeSetParams, Update);
  UVMPROF_HOOK(hooks, cuGraphExecNodeSetParams, Update);
  UVMPROF_HOOK_BOTH(hooks, cuGraphLaunch, ptsz, LaunchGraph);
  UVMPROF_HOOK(hooks, cuGraphExecDestroy, Destroy);
}

}  // namespace uvmprof::cupti
