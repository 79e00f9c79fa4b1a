#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <vector>

#include "analysis/findings/traffic.hpp"

namespace uvmprof::analysis::findings {

// At equal cost, an earlier kind ranks higher.
enum class FindingKind : uint8_t {
  thrashing,
  shared_page,
  unsynchronized_host_access,
  eviction_churn,
  ping_pong,
  read_mostly,
  wasted_prefetch,
  upload_by_fault,
  readback_by_fault,
  first_touch
};

constexpr std::string_view word(FindingKind kind) {
  constexpr std::array kWords{"thrashing",       "shared_page",     "unsynchronized_host_access",
                              "eviction_churn",  "ping_pong",       "read_mostly",
                              "wasted_prefetch", "upload_by_fault", "readback_by_fault",
                              "first_touch"};
  return kWords.at(static_cast<size_t>(kind));
}

// Visits, summed.
struct Tally {
  int64_t visits = 0;
  int64_t faults = 0;
  int64_t bytes = 0;
  int64_t cost_ns = 0;
  Certainty certainty = Certainty::no_faults;
  bool wrote = false;
  Range moved;
  const Visit* costliest = nullptr;

  void add(const Visit& visit) {
    add({1, visit.faults, visit.bytes, visit.cost_ns(), visit.certainty, visit.wrote, visit.moved, &visit});
  }

  void add(const Tally& other) {
    visits += other.visits;
    faults += other.faults;
    bytes += other.bytes;
    cost_ns += other.cost_ns;
    certainty = std::max(certainty, other.certainty);
    wrote |= other.wrote;
    moved.cover(other.moved);
    if (other.costliest != nullptr &&
        (costliest == nullptr || other.costliest->cost_ns() > costliest->cost_ns())) {
      costliest = other.costliest;
    }
  }

  // An empty visit if there was none.
  const Visit& worst() const {
    static const Visit kNone;
    return costliest != nullptr ? *costliest : kNone;
  }
};

// One thing that is wrong with one buffer. It points into the traffic that it was found in.
struct Symptom {
  FindingKind kind{};
  const Buffer* buffer = nullptr;
  Tally to_gpu;
  Tally to_host;
  int64_t cost_ns = 0;
  int64_t round_trips = 0;
  int64_t trip_bytes = 0;  // the distinct bytes that make them
  bool host_only_reads = false;
  std::vector<const Buffer*> neighbours;  // those that only the host uses, on a shared page
};

std::deque<Symptom> find_symptoms(store::Catalog& catalog, const std::map<int64_t, Buffer>& buffers);

// The symptoms of one place, folded.
struct Finding {
  const Symptom* worst = nullptr;
  Tally to_gpu;
  Tally to_host;
  int64_t cost_ns = 0;
  std::optional<double> share;  // of the time that its processes ran
  std::vector<int64_t> buffer_ids;
  std::vector<int64_t> process_ids;
};

}  // namespace uvmprof::analysis::findings
