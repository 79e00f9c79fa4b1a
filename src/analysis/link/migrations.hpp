// Splits each migration at the edges of allocations, and links the parts to the fault or call behind them.
//
// The driver moves 64 KiB or more at a time, which can hold hundreds of small allocations. Once such crowds
// have made many rows, only the allocations in use get a part of their own: those that a launch was given or
// that had a faulting page to themselves, for that move and the next. Each run of the others is one ambiguous
// part.
#pragma once

#include "analysis/link/faults.hpp"

namespace uvmprof::analysis {

class Migrations {
 public:
  Migrations(Process& process, const AddressSpace& space, Faults& faults, CandidateFinder& candidates,
             Timeline& timeline, Residency& residency, Transfers& transfers)
      : process_(process),
        space_(space),
        faults_(faults),
        candidates_(candidates),
        timeline_(timeline),
        residency_(residency),
        transfers_(transfers) {}

  void add(const record::Migration& migration);
  void note_prefetch(Launch& prefetch);

 private:
  std::vector<AddressRange> crowds_in(AddressRange range);
  void add_part(const record::Migration& migration, MigrationPart move);
  void add_to_transfers(MigrationPart&& move);
  void link_prefetch(MigrationPart& move);
  void link_fault(const record::Migration& migration, MigrationPart& move);
  void link_gpu_fault(record::ProcessorIndex processor, MigrationPart& move);
  void link_unknown_gpu_fault(MigrationPart& move);
  void link_cpu_fault(const record::Migration& migration, MigrationPart& move);

  Process& process_;
  const AddressSpace& space_;
  Faults& faults_;
  CandidateFinder& candidates_;
  Timeline& timeline_;
  Residency& residency_;
  Transfers& transfers_;
  std::vector<RunningLaunch> running_;
  size_t carried_in_crowds_ = 0;
};

}  // namespace uvmprof::analysis
