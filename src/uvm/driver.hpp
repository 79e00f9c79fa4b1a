// Which NVIDIA kernel driver is loaded, and how its UVM tools requests are laid out.
#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace uvmprof::uvm {

inline constexpr const char* kToolsDevice = "/dev/nvidia-uvm-tools";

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

// Nothing for a driver whose source has not been compared: the interface is not promised stable.
std::optional<RequestLayout> request_layout(std::string_view version);

// Why this machine's event queue cannot be used; empty if nothing is known to be in the way.
std::string queue_obstacle();

std::map<std::string, std::string> module_parameters();

}  // namespace uvmprof::uvm
