#pragma once

#include "collector/hooks/memory.hpp"

namespace uvmprof::collector {

// What a graph does, its child graphs included.
struct GraphContents {
  struct Node {
    CUgraphNode original;  // in the graph that was instantiated
    CUgraphNode child;     // the outermost child-graph node that holds it, if any
    uint64_t id = 0;       // of its clone
    record::Work work;
    std::vector<record::Argument> arguments;
  };

  std::vector<Node> nodes;  // those that do GPU work, in the order that they were added
  std::vector<NewMemory> allocated;
  std::vector<CUdeviceptr> freed;
  bool signals_host = false;
};

struct ExecutableGraph : GraphContents {
  uint32_t id = 0;
};

struct Graphs {
  std::mutex mutex;
  std::unordered_map<CUgraphNode, record::StackId> made_at;
  std::unordered_map<CUgraphExec, ExecutableGraph> executables;
};

// What the driver does to graph nodes during a call, which is the thread's latest.
void on_node_created(Call& call, CUgraphNode node);
void on_node_cloned(Call& call, CUgraphNode clone, CUgraphNode from);
void on_node_destroyed(Call& call, CUgraphNode node);

}  // namespace uvmprof::collector
