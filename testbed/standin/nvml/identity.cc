// What the stand-in GPUs and their MIG instances are, and how they are set.
#include <cstdio>
#include <cstring>

#include "standin/nvml/nvml.h"

namespace standin {

struct PciInfo {
  char legacy_bus_id[16];
  uint32_t domain, bus, device, device_id, subsystem_id;
  char bus_id[32];
};

namespace {

constexpr uint32_t kHopper = 9;
constexpr uint32_t kMaxInstances = 7;
constexpr uint32_t kMemoryClock = 2;

Gpu* handle_of(uint32_t index, uint32_t instance) {
  static auto all = [] {
    std::array<std::array<Gpu, kInstancesPerGpu + 1>, kMaxGpus> gpus{};
    for (uint32_t i = 0; i < kMaxGpus; i++) {
      for (uint32_t j = 0; j <= kInstancesPerGpu; j++) gpus[i][j] = {i, j};
    }
    return gpus;
  }();
  return &all[index][instance];
}

}  // namespace

STANDIN_EXPORT Return nvmlDeviceGetHandleByIndex_v2(uint32_t index, Gpu** gpu) {
  if (index >= gpu_count()) return kInvalidArgument;
  return give(enter(__func__, handle_of(index, 0)), gpu, handle_of(index, 0));
}

STANDIN_EXPORT Return nvmlDeviceGetName(Gpu* gpu, char* into, uint32_t size) {
  return give_text(enter(__func__, gpu), into, size, std::string(kGpuName) + (gpu->instance > 0 ? " MIG 3g.71gb" : ""));
}

STANDIN_EXPORT Return nvmlDeviceGetUUID(Gpu* gpu, char* into, uint32_t size) {
  char text[48] = {};
  auto uuid = gpu_uuid(gpu->index);
  uuid[uuid.size() - 2] = static_cast<uint8_t>(gpu->instance);
  for (size_t i = 0; i < uuid.size(); i++) {
    const bool new_group = i == 0 || i == 4 || i == 6 || i == 8 || i == 10;
    snprintf(text + strlen(text), sizeof text - strlen(text), "%s%02x", new_group ? "-" : "", uuid[i]);
  }
  return give_text(enter(__func__, gpu), into, size, std::string(gpu->instance > 0 ? "MIG" : "GPU") + text);
}

STANDIN_EXPORT Return nvmlDeviceGetPciInfo_v3(Gpu* gpu, PciInfo* into) {
  PciInfo pci{{}, 0, gpu_bus(gpu->index), 0, 0x233510de, 0x18be10de, {}};
  snprintf(pci.legacy_bus_id, sizeof pci.legacy_bus_id, "0000:%02X:00.0", pci.bus & 0xff);
  snprintf(pci.bus_id, sizeof pci.bus_id, "00000000:%02X:00.0", pci.bus);
  return give(enter_whole(__func__, gpu), into, pci);
}

STANDIN_EXPORT Return nvmlDeviceGetArchitecture(Gpu* gpu, uint32_t* into) {
  return give(enter_whole(__func__, gpu), into, kHopper);
}
STANDIN_EXPORT Return nvmlDeviceGetCudaComputeCapability(Gpu* gpu, int* major, int* minor) {
  return give(give(enter_whole(__func__, gpu), major, 9), minor, 0);
}
STANDIN_EXPORT Return nvmlDeviceGetVbiosVersion(Gpu* gpu, char* into, uint32_t size) {
  return give_text(enter_whole(__func__, gpu), into, size, "96.00.A5.00.03");
}
STANDIN_EXPORT Return nvmlDeviceGetApplicationsClock(Gpu* gpu, uint32_t type, uint32_t* into) {
  return give(enter_whole(__func__, gpu), into, type == kMemoryClock ? 3201U : 1980U);
}
STANDIN_EXPORT Return nvmlDeviceGetComputeMode(Gpu* gpu, uint32_t* into) {
  return give(enter_whole(__func__, gpu), into, 0U);
}
STANDIN_EXPORT Return nvmlDeviceGetPersistenceMode(Gpu* gpu, uint32_t* into) {
  return give(enter_whole(__func__, gpu), into, 1U);
}

STANDIN_EXPORT Return nvmlDeviceGetMigMode(Gpu* gpu, uint32_t* current, uint32_t* pending) {
  const uint32_t mode = has_event("mig", gpu) ? 1 : 0;
  return give(give(enter_whole(__func__, gpu), current, mode), pending, mode);
}
STANDIN_EXPORT Return nvmlDeviceGetMaxMigDeviceCount(Gpu* gpu, uint32_t* into) {
  return give(enter_whole(__func__, gpu), into, kMaxInstances);
}
// Instances are at places 0 and 2, since real ones leave gaps too.
STANDIN_EXPORT Return nvmlDeviceGetMigDeviceHandleByIndex(Gpu* gpu, uint32_t place, Gpu** into) {
  if (!has_event("mig", gpu) || place % 2 != 0 || place / 2 >= kInstancesPerGpu) return kNotFound;
  return give(enter_whole(__func__, gpu), into, handle_of(gpu->index, place / 2 + 1));
}
STANDIN_EXPORT Return nvmlDeviceGetGpuInstanceId(Gpu* gpu, uint32_t* into) {
  return gpu->instance > 0 ? give(enter(__func__, gpu), into, gpu->instance) : kNotSupported;
}

}  // namespace standin
