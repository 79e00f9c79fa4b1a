// The rare events, which need no linking beyond an address or a place: failures, and the driver's remedies.
#pragma once

#include "analysis/link/address_space.hpp"

namespace uvmprof::analysis {

class RareEvents {
 public:
  RareEvents(Process& process, const AddressSpace& space) : process_(process), space_(space) {}

  void add(const record::PagingEvent& event);
  void add(const record::FatalFault& fault);
  void add(const record::Signal& signal, std::span<const uint64_t> stack);
  // `launch` is the rejected launch's row, if it has one.
  void add(const record::CallFailed& call, std::span<const record::CallArgument> arguments, LaunchId launch);
  void define(const record::HostMapping& mapping);

  void finish();

 private:
  struct FailedCall {
    FailedCallId id;
    record::CallFailed first;
    LaunchId launch;
    int64_t repeats = 0;
  };

  void write(const record::PagingEvent& event, profile::PagingEventKind kind, std::optional<int64_t> end_ns);

  Process& process_;
  const AddressSpace& space_;
  std::map<std::pair<record::ProcessorIndex, uint64_t>, record::PagingEvent> throttled_;
  std::map<std::array<uint64_t, 3>, FailedCall> failed_calls_;
  std::map<uint64_t, record::HostMapping> mappings_;  // by start
  int64_t fatal_faults_ = 0;
};

}  // namespace uvmprof::analysis
