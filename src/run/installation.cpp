#include "run/installation.hpp"

#include <dlfcn.h>

#include "base/error.hpp"
#include "base/files.hpp"
#include "uvm/driver.hpp"

namespace uvmprof::run {

std::string private_file(const std::string& name) {
  const std::string program = link_target("/proc/self/exe");
  const std::string bin = program.substr(0, program.rfind('/'));
  return bin.substr(0, bin.rfind('/')) + "/" UVMPROF_PRIVATE_DIR "/" + name;
}

std::string collector_path() { return private_file("libuvmprof-collector.so"); }

void require_gpu() {
  // A container may hide the driver's files in /proc, and WSL has a device of its own.
  if (!uvm::driver_version().empty() || access("/dev/nvidiactl", F_OK) == 0 || access("/dev/dxg", F_OK) == 0)
    return;
  throw Error("this machine has no NVIDIA GPU, or its driver is not loaded",
              "Record where nvidia-smi works (in a container, pass --gpus); profiles can be read anywhere.");
}

void require_collector() {
  const std::string path = collector_path();
  if (access(path.c_str(), R_OK) != 0) {
    throw Error("this uvmprof has no collector at " + path,
                "Install a build made with a CUDA toolkit and CUPTI.");
  }
  // CUDA ignores an injection library that fails to load, without a word.
  if (dlopen(path.c_str(), RTLD_LAZY | RTLD_LOCAL) == nullptr) {
    throw Error(std::string("the collector cannot be loaded: ") + dlerror(),
                "Add the folder that holds libcupti to LD_LIBRARY_PATH.");
  }
}

void require_driver_queue() {
  if (const std::string obstacle = uvm::queue_obstacle(); !obstacle.empty()) {
    throw Error(obstacle, "Use --source cupti, or see `uvmprof doctor`.");
  }
}

}  // namespace uvmprof::run
