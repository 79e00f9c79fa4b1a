#include "cupti/platform.hpp"

#include <cupti.h>

#include <bit>

#include "base/files.hpp"
#include "base/text.hpp"
#include "cupti/activity.hpp"
#include "cupti/driver_api.hpp"
#include "cupti/recorder.hpp"
#include "uvm/driver.hpp"

namespace uvmprof::cupti {
namespace {

using record::FactKey;

int attribute(CUdevice device, CUdevice_attribute which) {
  int value = -1;
  return UVMPROF_DRIVER(cuDeviceGetAttribute, &value, which, device) == CUDA_SUCCESS ? value : -1;
}

record::SystemMemory system_memory(CUdevice device) {
  using enum record::SystemMemory;
  const int pageable = attribute(device, CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS);
  if (pageable != 1) return pageable == 0 ? none : unknown;
  return attribute(device, CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS_USES_HOST_PAGE_TABLES) == 1 ? ats : hmm;
}

record::Device describe_device(int ordinal) {
  CUdevice device = ordinal;
  UVMPROF_DRIVER(cuDeviceGet, &device, ordinal);
  char name[256] = {};
  UVMPROF_DRIVER(cuDeviceGetName, name, static_cast<int>(sizeof name) - 1, device);
  size_t memory_bytes = 0;
  UVMPROF_DRIVER(cuDeviceTotalMem, &memory_bytes, device);
  CUuuid uuid{};
  UVMPROF_DRIVER(cuDeviceGetUuid_v2, &uuid, device);  // the first version names a MIG instance's parent
  char pci[32] = {};
  UVMPROF_DRIVER(cuDeviceGetPCIBusId, pci, static_cast<int>(sizeof pci) - 1, device);
  for (char& letter : pci) letter = static_cast<char>(std::tolower(letter));
  // The current speed drops while the GPU is idle.
  const auto link = [&](const char* file) {
    return std::string(
        trimmed(read_file(std::string("/sys/bus/pci/devices/") + pci + "/" + file).value_or("")));
  };
  return {
      .uuid = std::bit_cast<record::Uuid>(uuid),
      .memory_bytes = memory_bytes,
      .ordinal = ordinal,
      .name = recorder().text(name),
      .pci_address = recorder().text(pci),
      .link_speed = recorder().text(link("max_link_speed")),
      .link_width = static_cast<uint16_t>(std::atoi(link("current_link_width").c_str())),
      .compute_major =
          static_cast<uint8_t>(std::max(0, attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR))),
      .compute_minor =
          static_cast<uint8_t>(std::max(0, attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR))),
      .demand_paging = static_cast<int8_t>(attribute(device, CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS)),
      .system_memory = system_memory(device)};
}

}  // namespace

void record_versions() {
  recorder().fact(FactKey::driver_version, uvm::driver_version());
  if (uint32_t version = 0; cuptiGetVersion(&version) == CUPTI_SUCCESS) {
    recorder().fact(FactKey::cupti_version, std::to_string(version));
    // The loader uses a copy that the program has loaded, or one on LD_LIBRARY_PATH, before uvmprof's own.
    if (version < CUPTI_API_VERSION) {
      recorder().fact(FactKey::source_note,
                      "the program's CUPTI (" + std::to_string(version) + ") is older than uvmprof's (" +
                          std::to_string(CUPTI_API_VERSION) + ") and was used in its place");
    }
  }
  if (Dl_info library{}; dladdr(reinterpret_cast<void*>(&cuptiGetVersion), &library) != 0) {
    recorder().fact(FactKey::cupti_library, library.dli_fname);
  }
}

void record_devices() {
  if (int version = 0; UVMPROF_DRIVER(cuDriverGetVersion, &version) == CUDA_SUCCESS) {
    recorder().fact(FactKey::cuda_version,
                    std::to_string(version / 1000) + "." + std::to_string(version % 1000 / 10));
  }
  int count = 0;
  UVMPROF_DRIVER(cuDeviceGetCount, &count);
  for (int ordinal = 0; ordinal < count; ++ordinal) {
    const record::Device device = describe_device(ordinal);
    recorder().add(device);
    recorder().add(record::Processor{device.uuid, cupti_processor(ordinal)});
  }
}

}  // namespace uvmprof::cupti
