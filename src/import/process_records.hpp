// The records of one imported process. Each definition is written when an event first needs it.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "record/encoding.hpp"
#include "store/database.hpp"

namespace uvmprof::import {

// What all the processes of a file share.
struct TraceTables {
  explicit TraceTables(const store::Database& trace);

  store::Statement string;
  store::Statement process;
  store::Statement device;
  store::Statement stream;
  store::Statement frames;
  std::vector<record::CoverageReport> coverage;
  std::string driver_version;
  std::string cuda_version;
  uint32_t page_bytes;
  bool pages_on_demand;
};

// A resolved instruction: the ids of its function, module and file in the trace's strings, and its line.
using Place = std::array<std::optional<int64_t>, 4>;

class ProcessRecords {
 public:
  ProcessRecords(TraceTables& tables, int64_t pid, int64_t start_ns);

  record::Buffer& buffer() { return buffer_; }
  const std::string& command() const { return command_; }

  record::TextId text(const std::string& value);
  record::TextId text(std::optional<int64_t> string_id);
  record::StackId call_stack(std::optional<int64_t> stack);
  record::StackId place_stack(const Place& place);

  // No device is the CPU.
  record::ProcessorIndex processor(std::optional<int64_t> device);
  void define_stream(int64_t device, uint32_t context, uint32_t stream);
  std::optional<int64_t> only_context() const {
    return contexts_.size() == 1 ? std::optional<int64_t>(*contexts_.begin()) : std::nullopt;
  }

  // The file's own correlations are shared by the nodes of a graph.
  uint32_t next_correlation() { return ++launches_; }

 private:
  void add_fact(record::FactKey key, const std::string& value);
  void define_device(int32_t ordinal);
  record::StackId add_stack(std::span<const record::NamedFrame> frames);

  TraceTables& tables_;
  int64_t pid_;
  std::string command_;
  record::Buffer buffer_;
  std::unordered_map<std::string, record::TextId> texts_;
  std::unordered_map<int64_t, record::TextId> strings_;
  std::unordered_map<int64_t, record::StackId> call_stacks_;
  std::map<Place, record::StackId> place_stacks_;
  std::set<int64_t> devices_;
  std::set<uint32_t> contexts_;
  std::set<std::pair<uint32_t, uint32_t>> streams_;
  uint32_t stacks_ = 0;
  uint32_t launches_ = 0;
};

}  // namespace uvmprof::import
