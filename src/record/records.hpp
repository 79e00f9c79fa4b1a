// The plain records that every source becomes. They describe one process.
//
// Times are nanoseconds on one clock (CLOCK_MONOTONIC_RAW when recorded live). A record whose first member
// is `time_ns` is an event: it may arrive late and is put in time order before linking. Every other record
// takes effect on arrival, and must arrive before the first event that refers to it.
//
// Layouts and type numbers are the journal format. Padding is spelled out, so no stray byte is written.
#pragma once

#include <array>
#include <cstdint>
#include <tuple>

#include "record/vocabulary.hpp"

namespace uvmprof::record {

// Zero means none.
enum class TextId : uint32_t {};
enum class StackId : uint32_t {};

// The source's own number for a processor. A Processor record says which GPU each other value is.
using ProcessorIndex = uint16_t;
inline constexpr ProcessorIndex kCpu = 0;

inline constexpr int32_t kHost = -1;      // as a device ordinal
inline constexpr int32_t kNoDevice = -2;  // likewise
inline constexpr uint32_t kAllStreams = UINT32_MAX;

using Uuid = std::array<uint8_t, 16>;

// Definitions

struct Text {
  using Tail = char;
  TextId id;
};

struct Fact {
  using Tail = char;
  FactKey key;
};

struct ProcessStart {
  int64_t start_ns;
  int32_t pid;
  int32_t parent_pid;
  uint32_t page_bytes;
  int32_t rank = -1;
};

// What was asked for. `kinds` has one bit for each EventKind that this process records.
struct Recording {
  uint32_t kinds;
  Source source;
  Detail detail;
  uint16_t padding;
};

struct Module {
  uint64_t start;
  uint64_t end;
  uint64_t load_bias;
  TextId path;
  TextId build_id;  // in hexadecimal
};

// Return addresses, innermost first.
struct Stack {
  using Tail = uint64_t;
  StackId id;
  uint32_t padding;
};

struct NamedFrame {
  TextId function;
  TextId file;
  TextId module;
  uint32_t line;
};

// Frames that need no symbols, innermost first: a script's, or those another tool resolved. They call
// into `native`, if there is one.
struct NamedStack {
  using Tail = NamedFrame;
  StackId id;
  StackId native;
};

struct Device {
  Uuid uuid;
  uint64_t memory_bytes;
  int32_t ordinal;
  TextId name;
  TextId pci_address;
  TextId link_speed;
  uint16_t link_width;
  uint8_t compute_major;
  uint8_t compute_minor;
  int8_t demand_paging = -1;  // concurrentManagedAccess; -1 if unknown
  SystemMemory system_memory;
  uint16_t padding;
};

struct Processor {
  Uuid uuid;
  ProcessorIndex index;
};

struct Context {
  uint32_t id;
  int32_t device;
};

struct Stream {
  uint32_t context;
  uint32_t id;
  StackId stack;
  StreamKind kind;
  std::array<uint8_t, 3> padding;
};

// A __managed__ or __device__ variable. No call makes it, and it is reported some time after it appears.
struct Variable {
  int64_t loaded_ns;
  uint64_t address;
  uint64_t bytes;
  TextId name;
  uint32_t context;
  MemoryKind kind;
  std::array<uint8_t, 7> padding;
};

// A word of a kernel's parameters that may be a pointer.
struct Argument {
  uint64_t value;
  uint16_t index;   // which parameter
  uint16_t offset;  // bytes into that parameter
  uint32_t parameter_bytes;
};

// What a launch, or a node of a graph, does.
struct Work {
  uint64_t address;     // a copy's destination; the range of a memset or prefetch
  uint64_t source;      // a copy's source
  uint64_t bytes;       // 0 where the range is not known
  uint64_t parameters;  // a hash of all a kernel's parameters; 0 where they could not be read
  TextId name;          // a kernel's mangled name, or the API's
  StackId stack;
  std::array<uint32_t, 3> grid;
  std::array<uint32_t, 3> block;
  int32_t destination = kNoDevice;  // of a prefetch
  LaunchKind kind;
  std::array<uint8_t, 3> padding;
};

// The GPU side of a launch, which names it by correlation. A graph launch has one for each node.
struct Execution {
  int64_t start_ns;
  int64_t end_ns;
  uint64_t graph_node;
  uint32_t correlation;
  uint32_t stream;
  TextId name;
  LaunchKind kind;
  Outcome outcome;
  uint16_t padding;
};

// No event older than `events_ns` is still to come, nor an Execution of a launch older than `executions_ns`.
struct Watermark {
  int64_t events_ns;
  int64_t executions_ns;
};

// Everything before `next_slot` of that ring has been journalled.
struct RingPosition {
  uint32_t ring;
  uint32_t next_slot;
};

// What the source knows of its own losses. The worst report for a kind stands; with none it is unknown.
struct CoverageReport {
  uint64_t lost;
  EventKind kind;
  Coverage state;
  std::array<uint8_t, 6> padding;
};

// The journal stops early: the disk refused `records` more, or the files were cut short.
struct JournalLoss {
  uint64_t records;
};

struct ProcessEnd {
  int64_t end_ns;
  int32_t status;  // the exit code or the signal; -1 if unknown
  ProcessEnding ending;
  std::array<uint8_t, 3> padding;
};

// Calls

// Stamped when the call returns. With `is_block`, a pool handed out part of one of its own allocations.
struct Allocate {
  int64_t time_ns;
  uint64_t address;
  uint64_t bytes;
  StackId stack;
  TextId api;
  TextId name;
  uint32_t thread;
  uint32_t context;  // the allocation ends with this context; 0 if it outlives contexts
  int32_t device = kNoDevice;
  MemoryKind kind;
  uint8_t is_block;
  uint8_t attached_to_host;
  std::array<uint8_t, 5> padding;
};

// Stamped when the call returns, because it may wait for kernels that still fault.
struct Free {
  int64_t time_ns;
  int64_t call_ns;
  uint64_t address;
  StackId stack;
  uint32_t context;
  uint32_t stream;  // for freed_on_stream
  EndReason reason;
  uint8_t is_block;
  uint16_t padding;
};

struct ContextDestroyed {
  int64_t time_ns;
  uint32_t context;
  StackId stack;
};

// Stamped on entry to the call.
struct Launch {
  using Tail = Argument;
  int64_t time_ns;
  Work work;
  uint32_t correlation;
  uint32_t context;
  uint32_t stream;
  uint32_t thread;
  uint32_t graph;       // for a graph launch: which one
  uint32_t executions;  // how many Execution records to expect
};

// Sets, from this time on, what a node of an executable graph does.
struct GraphNode {
  using Tail = Argument;
  int64_t time_ns;
  uint64_t node;
  Work work;
  uint32_t graph;
  uint32_t padding;
};

struct GraphDestroyed {
  int64_t time_ns;
  uint32_t graph;
  uint32_t padding;
};

// A wait succeeded: whatever was launched on the stream before `covers_ns` has finished.
struct Synchronize {
  int64_t time_ns;
  int64_t call_ns;
  int64_t covers_ns;
  uint32_t context;
  uint32_t stream;  // or kAllStreams
  uint32_t thread;
  StackId stack;
};

struct Advise {
  int64_t time_ns;
  uint64_t address;
  uint64_t bytes;
  StackId stack;
  int32_t device = kNoDevice;
  uint32_t context;
  uint32_t stream;  // for attach_single
  AdviceKind kind;
  std::array<uint8_t, 7> padding;
};

// A thread is about to fill or copy managed memory through the C library.
struct HostCopy {
  int64_t time_ns;
  uint64_t address;
  uint64_t source;
  uint64_t bytes;
  uint32_t thread;
  StackId stack;
};

struct RangeBegin {
  int64_t time_ns;
  uint64_t handle;  // 0 for a push on the thread's own stack
  TextId name;
  uint32_t thread;
};

struct RangeEnd {
  int64_t time_ns;
  uint64_t handle;
  uint32_t thread;
  uint32_t padding;
};

// Paging is recorded only while the window is open. With no such record it is open throughout.
struct Window {
  int64_t time_ns;
  uint64_t open;
};

// Paging

struct CpuFault {
  int64_t time_ns;
  uint64_t address;
  uint64_t pc;
  uint32_t thread;
  StackId stack;  // in place of `pc`, from tools that resolve it themselves
  Access access;
  std::array<uint8_t, 7> padding;
};

// One hardware entry, duplicates included.
struct GpuFault {
  int64_t time_ns;      // when the driver reached the entry
  int64_t gpu_time_ns;  // when it was raised, on the GPU's own clock; 0 if unknown
  uint64_t address;
  uint32_t batch;
  ProcessorIndex processor;
  Access access;
  Client client;
};

// The driver finished a batch and let its accesses try again.
struct Replay {
  int64_t time_ns;
  int64_t gpu_time_ns;
  uint32_t batch;
  ProcessorIndex processor;
  Client client;
  uint8_t padding;
};

// A whole batch known by one of its addresses, as CUPTI reports it.
struct SampledBatch {
  int64_t time_ns;
  int64_t end_ns;
  uint64_t address;
  uint32_t count;
  ProcessorIndex processor;
  Access access;
  uint8_t padding;
};

struct Migration {
  int64_t time_ns;
  int64_t end_ns;
  int64_t copy_ns;  // how long the bytes took to move
  uint64_t address;
  uint64_t bytes;
  ProcessorIndex from;
  ProcessorIndex to;
  MigrationCause cause;
  std::array<uint8_t, 3> padding;
};

struct PagingEvent {
  int64_t time_ns;
  uint64_t address;
  uint64_t bytes;
  ProcessorIndex processor;
  PagingKind kind;
  RemoteMapCause cause;
  uint32_t padding;
};

// Failures

struct FatalFault {
  int64_t time_ns;
  uint64_t address;
  ProcessorIndex processor;
  Access access;
  FatalReason reason;
  uint32_t fault_type;
};

// The last SIGSEGV or SIGBUS. The tail is its stack: the faulting instruction, then return addresses.
struct Signal {
  using Tail = uint64_t;
  int64_t time_ns;
  uint64_t address;
  uint32_t thread;
  int32_t number;
  int32_t code;
  Access access;
  std::array<uint8_t, 3> padding;
};

struct CallArgument {
  uint64_t value;
  uint64_t pointee;  // the word it points at, if it points at the stack or the heap; else 0
  TextId name;
  uint32_t is_pointer;
};

struct CallFailed {
  using Tail = CallArgument;
  int64_t time_ns;
  TextId api;
  TextId error;
  int32_t code;
  StackId stack;
  uint32_t thread;
  uint32_t correlation;  // of the launch that was rejected, if any
};

// Part of the address space, noted after a failure so that a bad pointer can be described.
struct HostMapping {
  uint64_t start;
  uint64_t end;
  TextId path;
  MappingKind kind;
  std::array<uint8_t, 3> padding;
};

// A record's position here is its type number: only append.
using AllRecords =
    std::tuple<Text, Fact, ProcessStart, Recording, Module, Stack, NamedStack, Device, Processor, Context,
               Stream, Variable, Execution, Watermark, RingPosition, CoverageReport, ProcessEnd, Allocate,
               Free, ContextDestroyed, Launch, GraphNode, GraphDestroyed, Synchronize, Advise, HostCopy,
               RangeBegin, RangeEnd, CpuFault, GpuFault, Replay, SampledBatch, Migration, PagingEvent,
               FatalFault, Signal, CallFailed, HostMapping, Window, JournalLoss>;

template <typename Record>
concept Event = requires(Record record) {
  record.time_ns;
};

template <typename Record>
concept HasTail = requires {
  typename Record::Tail;
};

constexpr uint32_t bit(EventKind kind) { return 1U << static_cast<unsigned>(kind); }

}  // namespace uvmprof::record
