// The keys that totals are grouped by and the figures that are summed, in the order of _totals' columns.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace uvmprof::analysis::totals {

enum Dimension : uint8_t {
  kAllocation,
  kSite,
  kKernel,
  kLaunch,
  kStream,
  kDevice,
  kHostLine,
  kRange,
  kHalf,
  kNothing
};

struct DimensionColumns {
  std::string_view id;
  std::string_view link;  // says why the id is NULL
};

inline constexpr std::array<DimensionColumns, kNothing> kDimensions{{{"allocation_id", "allocation_link"},
                                                                     {"site_id", "allocation_link"},
                                                                     {"shape_id", "launch_link"},
                                                                     {"launch_id", "launch_link"},
                                                                     {"stream_id", "stream_link"},
                                                                     {"device_id", ""},
                                                                     {"host_site_id", "host_link"},
                                                                     {"range_id", ""},
                                                                     {"first_ns", ""}}};

struct Grouping {
  const char* name;
  Dimension first = kNothing;
  Dimension second = kNothing;

  bool uses(Dimension dimension) const { return first == dimension || second == dimension; }
};

inline constexpr auto kGroupings = std::to_array<Grouping>({{"allocation", kAllocation},
                                                            {"device", kDevice},
                                                            {"device_site", kDevice, kSite},
                                                            {"half", kHalf},
                                                            {"host_line", kHostLine},
                                                            {"host_line_site", kHostLine, kSite},
                                                            {"kernel", kKernel},
                                                            {"kernel_site", kKernel, kSite},
                                                            {"launch", kLaunch},
                                                            {"process"},
                                                            {"range", kRange},
                                                            {"site", kSite},
                                                            {"stream", kStream}});

// Kinds of event, as bits. A sum of 0 is stored only if the kinds behind it were recorded completely.
enum Recorded : uint8_t { kCpuFaults = 1, kGpuFaults = 2, kMigrations = 4, kLaunches = 8, kAllocations = 16 };
inline constexpr uint8_t kAllPaging = kCpuFaults | kGpuFaults | kMigrations;

struct Measure {
  std::string_view name;
  uint8_t needs;
};

inline constexpr auto kMeasures = std::to_array<Measure>({{"paging_ns", kAllPaging},
                                                          {"cpu_faults", kCpuFaults},
                                                          {"approximate_faults", kCpuFaults},
                                                          {"gpu_faults", kGpuFaults},
                                                          {"gpu_entries", kGpuFaults},
                                                          {"migrated_bytes", kMigrations},
                                                          {"to_device_bytes", kMigrations},
                                                          {"to_host_bytes", kMigrations},
                                                          {"prefetched_bytes", kMigrations},
                                                          {"evicted_bytes", kMigrations},
                                                          {"refetched_bytes", kMigrations},
                                                          {"allocations", kAllocations},
                                                          {"allocated_bytes", kAllocations},
                                                          {"pooled_bytes", kAllocations},
                                                          {"launches", kLaunches},
                                                          {"duration_ns", kLaunches},
                                                          {"fault_service_ns", kGpuFaults},
                                                          {"untimed_launches", kLaunches}});  // not stored

consteval size_t measure(std::string_view name) {
  size_t index = 0;
  while (kMeasures.at(index).name != name) ++index;
  return index;
}

}  // namespace uvmprof::analysis::totals
