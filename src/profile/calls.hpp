// What a plan is made from that no public view gives.
#pragma once

#include "base/pages.hpp"
#include "profile/files.hpp"
#include "profile/vocabulary.hpp"
#include "store/rows.hpp"

namespace uvmprof::profile {

// A call that launched a kernel or a graph. A graph's call has one for each node.
struct LaunchCall {
  LaunchId id;
  int64_t call_ns, thread_id;
  StackId stack_id;
  SiteId site_id;
  StreamId stream_id;
  NameId name_id;
  bool is_graph;
  UVMPROF_COLUMNS(id, call_ns, thread_id, stack_id, site_id, stream_id, name_id, is_graph)
};

// In order.
inline store::Query<LaunchCall> launch_calls(const store::Database& database, ProcessId process) {
  return store::rows<LaunchCall>(database, profile_file("sql/launch_calls.sql"), process);
}

// The part of a transfer that lies in one block of pages.
struct BlockMove {
  AllocationId buffer_id;  // the pool, for one of its blocks
  Initiator initiator;
  bool to_gpu, first_touch;
  LaunchId launch_id;
  int64_t first_ns, last_ns, low_address, high_address;
  UVMPROF_COLUMNS(buffer_id, initiator, to_gpu, first_touch, launch_id, first_ns, last_ns, low_address,
                  high_address)
};

// By buffer, and then by time.
inline store::Query<BlockMove> block_moves(const store::Database& database, ProcessId process) {
  return store::rows<BlockMove>(database, profile_file("sql/block_moves.sql"), process, kBlockBytes);
}

}  // namespace uvmprof::profile
