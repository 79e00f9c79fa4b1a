// Splits each migration at the edges of allocations, and links the parts to the fault or call behind them.
#pragma once

#include "analysis/link/faults.hpp"

namespace uvmprof::analysis {

class Migrations {
 public:
  Migrations(Process& process, const AddressSpace& space, Faults& faults, Witness& witness,
             Timeline& timeline, Residency& residency, Groups& groups)
      : process_(process),
        space_(space),
        faults_(faults),
        witness_(witness),
        timeline_(timeline),
        residency_(residency),
        groups_(groups) {}

  void add(const record::Migration& migration);
  void note_prefetch(Launch& prefetch);

 private:
  void add_part(const record::Migration& migration, Move move);
  void add_to_groups(Move move);
  void link_prefetch(Move& move);
  void link_fault(const record::Migration& migration, Move& move);
  void link_gpu_fault(record::ProcessorIndex processor, Move& move);
  void link_unknown_gpu_fault(Move& move);
  void link_cpu_fault(const record::Migration& migration, Move& move);

  Process& process_;
  const AddressSpace& space_;
  Faults& faults_;
  Witness& witness_;
  Timeline& timeline_;
  Residency& residency_;
  Groups& groups_;
  std::vector<Suspect> suspects_;
};

}  // namespace uvmprof::analysis
