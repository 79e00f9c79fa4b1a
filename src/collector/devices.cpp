#include "collector/devices.hpp"

#include <bit>

#include "base/files.hpp"
#include "base/text.hpp"
#include "collector/driver_api.hpp"

namespace uvmprof::collector {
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

record::Device describe_device(Recorder& recorder, int ordinal) {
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
      .name = recorder.text(name),
      .pci_address = recorder.text(pci),
      .link_speed = recorder.text(link("max_link_speed")),
      .link_width = static_cast<uint16_t>(std::atoi(link("current_link_width").c_str())),
      .compute_major =
          static_cast<uint8_t>(std::max(0, attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR))),
      .compute_minor =
          static_cast<uint8_t>(std::max(0, attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR))),
      .demand_paging = static_cast<int8_t>(attribute(device, CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS)),
      .system_memory = system_memory(device)};
}

}  // namespace

std::vector<record::Device> record_devices(Recorder& recorder) {
  if (int version = 0; UVMPROF_DRIVER(cuDriverGetVersion, &version) == CUDA_SUCCESS) {
    recorder.fact(FactKey::cuda_version,
                  std::to_string(version / 1000) + "." + std::to_string(version % 1000 / 10));
  }
  int count = 0;
  UVMPROF_DRIVER(cuDeviceGetCount, &count);
  std::vector<record::Device> devices;
  for (int ordinal = 0; ordinal < count; ++ordinal)
    recorder.add(devices.emplace_back(describe_device(recorder, ordinal)));
  return devices;
}

}  // namespace uvmprof::collector
