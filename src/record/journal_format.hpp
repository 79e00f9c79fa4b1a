// A journal is a directory with one folder for each process. A folder holds a status file and numbered
// segments of records. Both are written through shared mappings and need no footer, so whatever a process
// committed survives its death.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <string>

#include "record/records.hpp"

namespace uvmprof::record {

inline constexpr uint64_t kJournalMagic = 0x31'4c'4e'52'4a'4d'56'55;  // "UVMJRNL1"

inline constexpr const char* kStatusFile = "status";
inline constexpr const char* kHandoverSocket = "handover";

inline std::string segment_path(const std::string& folder, uint32_t number) {
  return folder + "/" + std::to_string(number) + ".segment";
}

inline constexpr size_t kLargestSegmentBytes = size_t{4} << 20;

struct SegmentHeader {
  uint64_t magic;
  std::atomic<uint32_t> committed_bytes;  // of the whole records after this header
  std::atomic<uint32_t> sealed;           // the next segment exists, and this one will not grow
};

// What the collector managed as the process ended: everything at exit, less at _exit or a crash.
enum class LastFlush : uint32_t { none, everything, driver_events };

// The writer holds two locks on the status file, which the kernel drops when the process ends or calls exec.
// A POSIX lock goes promptly, but also when the program closes any descriptor of the file. The other belongs
// to the writer's mapping, so nothing that the program does drops it, but it goes only after the driver has
// taken the process down.
inline constexpr int kPromptLockByte = 0;
inline constexpr int kLastingLockByte = 1;

struct Status {
  std::atomic<uint64_t> magic;         // set last
  std::atomic<uint64_t> lost_records;  // for lack of disk space
  std::atomic<LastFlush> last_flush;
  // A signal handler may not take the journal's lock, so the last signal goes here.
  std::atomic<uint32_t> signal_frames;
  Signal signal;
  std::array<uint64_t, 48> signal_stack;
};

static_assert(sizeof(SegmentHeader) == 16 && sizeof(Status) == 440);

}  // namespace uvmprof::record
