// What is known of one process apart from its events: its facts, GPUs, contexts, streams and coverage.
#pragma once

#include <array>
#include <map>
#include <unordered_map>
#include "analysis/link/process_code.hpp"
#include "base/flat_map.hpp"

namespace uvmprof::analysis {

class Process {
 public:
  Process(Tables& tables, Places& places) : tables(tables), code(places), id(tables.processes.next_id()) {}

  void define(const record::ProcessStart& start);
  void define(const record::ProcessEnd& end) { end_ = end; }
  void define(const record::Recording& recording) { recording_ = recording; }
  void define(const record::Fact& fact, std::span<const char> text);
  void define(const record::Device& device);
  void define(const record::Processor& processor);
  void define(const record::Context& context);
  void define(const record::Stream& stream);
  void define(const record::CoverageReport& report);
  void define(const record::JournalLoss& loss);
  void destroy_context(const record::ContextDestroyed& destroyed);

  bool records(record::EventKind kind) const { return (recording_.kinds & record::bit(kind)) != 0; }
  // Whether some of that kind are known to be missing, or all are.
  bool misses(record::EventKind kind) const;
  // Whether each GPU fault is known, and not one address for each batch.
  bool has_every_fault() const { return recording_.source == record::Source::driver; }
  bool keeps_only_crash_evidence() const { return recording_.detail == record::Detail::crash; }
  uint64_t page_bytes() const { return start_.page_bytes; }
  uint32_t main_thread() const { return static_cast<uint32_t>(start_.pid); }

  // Row ids; 0 for the CPU or an unknown one.
  Id device(int32_t ordinal);
  Id device_of_processor(record::ProcessorIndex index);
  Id device_of_context(uint32_t context);
  Id stream(uint32_t context, uint32_t cuda_id);

  // Whether an event gets a row of its own, under the size cap.
  bool take_event_row();

  void write(Id run);

  Tables& tables;
  ProcessCode code;
  const Id id;
  int64_t latest_ns = 0;  // of the events linked so far

 private:
  struct Device {
    Id id;
    std::optional<record::Device> facts;
  };

  struct Context {
    Id id = 0;
    Id device = 0;
    std::optional<int64_t> destroy_ns;
    Id destroy_site = 0;
  };

  struct Stream {
    Id id = 0;
    std::optional<record::Stream> facts;
  };

  Context& context(uint32_t cuda_id);
  void write_devices();
  void write_coverage();

  record::ProcessStart start_{.page_bytes = 4096};
  record::ProcessEnd end_{.status = -1};
  record::Recording recording_{};
  std::map<record::FactKey, std::string> facts_;
  std::array<std::optional<record::CoverageReport>, record::kEventKinds> coverage_;
  int64_t omitted_rows_ = 0;

  std::map<int32_t, Device> devices_;
  std::map<record::ProcessorIndex, record::Uuid> processors_;
  std::map<record::ProcessorIndex, Id> processor_devices_;
  std::map<uint32_t, Context> contexts_;
  std::unordered_map<std::array<uint64_t, 2>, Stream, HashWords> streams_;
};

}  // namespace uvmprof::analysis
