// Which NVIDIA kernel driver is loaded, and how its UVM tools requests are laid out.
#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace uvmprof::uvm {

inline constexpr const char* kToolsDevice = "/dev/nvidia-uvm-tools";

// The branches whose source has been read. The interface is not promised stable, so a newer driver is "on
// probation": its events are checked before they are believed (probation.hpp).
inline constexpr int kOldestBranch = 515;
inline constexpr int kNewestKnownBranch = 620;

// Byte offsets in the two requests that have changed between driver branches. An offset of 0 means that the
// branch has no such field.
struct RequestLayout {
  size_t create_status;
  size_t create_version;
  size_t uuids_status;
  size_t uuids_version;
};

// Such as "580.95.05"; empty with no driver.
std::string driver_version();

// 580 for "580.95.05".
int branch_of(std::string_view version);

// Nothing for a driver that is too old. One on probation gets the layout that has held since 565.
std::optional<RequestLayout> request_layout(std::string_view version);

// Why this machine's event queue cannot be used; empty if nothing is known to be in the way.
std::string queue_obstacle();

std::map<std::string, std::string> module_parameters();

}  // namespace uvmprof::uvm
