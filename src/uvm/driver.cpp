#include "uvm/driver.hpp"

#include <array>
#include <cstdio>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/text.hpp"

namespace uvmprof::uvm {

std::string driver_version() {
  // "NVRM version: NVIDIA UNIX ... Kernel Module for x86_64  580.95.05  Release Build ..."
  std::string text = read_file("/proc/driver/nvidia/version").value_or("");
  text.resize(std::min(text.size(), text.find('\n')));  // the next line has the compiler's version
  for (size_t start = 0; start < text.size();) {
    const size_t end = std::min(text.find_first_of(" \n", start), text.size());
    const std::string word = text.substr(start, end - start);
    if (word.find('.') != std::string::npos && word.find_first_not_of("0123456789.") == std::string::npos) {
      return word;
    }
    start = end + 1;
  }
  return {};
}

int branch_of(std::string_view version) { return std::atoi(std::string(version).c_str()); }

std::optional<RequestLayout> request_layout(std::string_view version) {
  using Version = std::array<int, 3>;
  Version number{};
  std::sscanf(std::string(version).c_str(), "%d.%d.%d", &number[0], &number[1], &number[2]);
  const int branch = number[0];
  if (branch < kOldestBranch) return std::nullopt;
  if (number <= Version{550, 40, 7}) return RequestLayout{48, 0, 12, 0};
  if (branch < 560) return RequestLayout{48, 52, 12, 0};
  if (branch < 565) return RequestLayout{52, 48, 12, 8};
  return RequestLayout{48, 0, 8, 0};
}

std::string queue_obstacle() {
  const std::string version = driver_version();
  if (version.empty()) return "the NVIDIA kernel driver's version is unknown";
  if (!request_layout(version))
    return "driver " + version + " is older than " + std::to_string(kOldestBranch) +
           ", the first whose event queue is known";
  if (!FileDescriptor(open(kToolsDevice, O_RDWR | O_CLOEXEC))) {
    return std::string("cannot open ") + kToolsDevice + ": " + errno_text();
  }
  return {};
}

std::map<std::string, std::string> module_parameters() {
  const std::string folder = "/sys/module/nvidia_uvm/parameters/";
  std::map<std::string, std::string> parameters;
  for (const std::string& name : list_directory(folder)) {
    if (const auto value = read_file(folder + name)) parameters.emplace(name, trimmed(*value));
  }
  return parameters;
}

}  // namespace uvmprof::uvm
