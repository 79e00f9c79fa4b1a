// The UVM driver's events, and the queues that its tools device fills with them.
#pragma once

#include <array>
#include <cstdint>

#include "cuda/settings.hpp"

namespace fake {

// The driver's own number for a processor. GPUs are numbered against CUDA's order, as they can be.
using Processor = uint8_t;
inline constexpr Processor kCpu = 0;
inline Processor processor_of(int ordinal) { return static_cast<Processor>(settings().gpus - ordinal); }
inline int ordinal_of(Processor gpu) { return static_cast<int>(settings().gpus - gpu); }
inline std::array<uint8_t, 16> uuid_of(Processor gpu) { return {0xfa, 0x4e, gpu}; }

enum class Type : uint8_t {
  cpu_fault = 1,
  migration = 2,
  gpu_fault = 3,
  replay = 4,
  fatal_fault = 6,
  thrashing = 10,
  throttle_start = 11,
  throttle_end = 12,
  remote_map = 13
};
enum class Access : uint8_t { read = 1, write = 2 };
enum class Client : uint8_t { kernel = 1, copy_engine = 2 };
enum class Cause : uint8_t { user = 1, fault = 2, speculation = 3, eviction = 4 };
enum class Fatal : uint8_t { none = 0, invalid_address = 1, out_of_memory = 4, invalid_operation = 6 };

struct Event {
  Type type;
  Processor processor;  // that faulted, that the pages went to, or that got the mapping
  Processor source;
  Access access;
  Client client;
  uint8_t why;  // a Cause, a Fatal or the cause of a remote map
  uint32_t batch;
  uint64_t address;
  uint64_t bytes;
  uint64_t pc;
  int64_t time_ns;
  int64_t end_ns;  // when the GPU will have finished it
};

// Migrations, replays and remote maps wait for publish_deferred().
void emit(const Event& event);
void publish_deferred();

// Lists the GPU in the table of UUIDs.
void register_gpu(Processor gpu);

enum class Node { none, uvm, uvm_memory_manager, tools };

// Defined beside the system calls, which make these descriptors look like the driver's.
int open_node(Node node);
Node node_of(int fd);

// Returns 0 or an errno. As with the driver, a refusal is only in the parameters' status.
int handle_request(int fd, Node node, unsigned long number, void* parameters);

}  // namespace fake
