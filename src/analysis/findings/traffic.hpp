// The paging of each buffer, read from the fault and migration groups in one pass over each.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <vector>

#include "analysis/findings/range.hpp"
#include "store/catalog.hpp"

namespace uvmprof::analysis::findings {

// The driver manages pages in blocks of this size, and a fault can drag along anything in its block.
inline constexpr int64_t kBlockBytes = int64_t{2} << 20;

enum class Mover : uint8_t { gpu_fault, cpu_fault, prefetch };

// How sure it is that a visit's faults were on this buffer, from least to most.
enum class Certainty : uint8_t { no_faults, shared_page, certain };

// What one launch, one prefetch, or one host line after one launch, did to one buffer.
struct Visit {
  Mover mover{};
  Certainty certainty = Certainty::no_faults;
  bool wrote = false;           // as far as faults show: a write that follows a read raises none
  bool demanded = false;        // some of its bytes were on a page that faulted, not only near one
  bool is_approximate = false;  // its host line is only the nearest known one
  int64_t launch_id = 0;
  int64_t shape_id = 0;
  int64_t site_id = 0;         // of host code
  int64_t stack_id = 0;        // likewise
  int64_t to_device_id = 0;    // 0 for the host
  int64_t from_device_id = 0;  // likewise
  int64_t faults = 0;
  int64_t service_ns = 0;
  int64_t bytes = 0;
  int64_t refetched_bytes = 0;
  int64_t copy_ns = 0;
  Range time;
  Range moved;

  // Servicing a fault includes its copies. They stand in where faults were lost or not recorded.
  int64_t cost_ns() const {
    return certainty != Certainty::no_faults && service_ns > 0 ? service_ns : std::max(service_ns, copy_ns);
  }
};

// What the driver did about pages that moved too often.
struct Thrashing {
  int64_t detections = 0;
  int64_t throttles = 0;
  int64_t throttled_ns = 0;
  int64_t pins = 0;
  int64_t flagged_bytes = 0;
  Range time;
  Range pages;
};

struct Buffer {
  int64_t id = 0;
  int64_t process_id = 0;
  int64_t parent_id = 0;
  int64_t site_id = 0;
  int64_t name_id = 0;
  Range extent;
  Range life;
  int64_t first_use_ns = INT64_MAX;     // its first migration, or first fault that was not sampled
  std::vector<Visit> visits;            // a GPU's in the order of their ends, the host's of their starts
  std::vector<Visit> first_touches;     // a GPU's; `moved` is where they were
  std::vector<Visit> unsynchronized;    // the host's; the launch is one that it had not waited for
  std::unique_ptr<Thrashing> thrashed;  // apart, because it is rare and buffers can be millions

  const Thrashing& thrashing() const {
    static const Thrashing kNone;
    return thrashed ? *thrashed : kNone;
  }
};

// By id. Only buffers with some paging are here.
std::map<int64_t, Buffer> read_traffic(store::Catalog& catalog);

}  // namespace uvmprof::analysis::findings
