// Makes launches out of a call and its executions: one, or one for each node of a graph.
#pragma once

#include "analysis/link/launch.hpp"
#include "analysis/link/threads.hpp"

namespace uvmprof::analysis {

class LaunchFactory {
 public:
  LaunchFactory(Process& process, const AddressSpace& space, const Threads& threads)
      : process_(process), space_(space), threads_(threads) {}

  void define(const record::GraphNode& node, std::span<const record::Argument> arguments);
  void destroy(const record::GraphDestroyed& destroyed) { graphs_.erase(destroyed.graph); }

  // Replaces `out`. It stays empty for a call that was captured into a graph.
  void make(const record::Launch& call, std::span<const record::Argument> arguments,
            std::vector<record::Execution> executions, std::vector<LaunchPtr>& out);

  // For work with no call. Null for a copy that cannot be placed in time.
  LaunchPtr make_nameless(const record::Execution& execution);

 private:
  struct Node {
    record::Work work;
    std::vector<record::Argument> arguments;
  };

  LaunchPtr make_one(const record::Launch& call, const record::Work& work,
                     std::span<const record::Argument> arguments);
  void make_nodes(const record::Launch& call, std::vector<record::Execution>& executions,
                  std::vector<LaunchPtr>& out);

  Process& process_;
  const AddressSpace& space_;
  const Threads& threads_;
  std::unordered_map<uint32_t, std::map<uint64_t, Node>> graphs_;
  std::unordered_map<NameId, KernelAccessModel> access_models_;
};

}  // namespace uvmprof::analysis
