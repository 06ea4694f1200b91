// The stand-in NVML. Its readings are listed in the README.
#include <atomic>
#include <cstdio>
#include <cstring>

#include "standin/gpus.h"

namespace standin {

enum Return { kOk = 0, kUninitialized = 1, kInvalidArgument = 2, kInsufficientSize = 7, kVersionMismatch = 25 };

struct Gpu {
  uint32_t index;
};
struct PciInfo {
  char legacy_bus_id[16];
  uint32_t domain, bus, device, device_id, subsystem_id;
  char bus_id[32];
};
struct Utilization {
  uint32_t gpu, memory;
};
struct Memory {
  uint64_t total, free, used;
};
struct MemoryV2 {
  uint32_t version;
  uint64_t total, reserved, free, used;
};

namespace {

constexpr uint64_t kGiB = uint64_t{1} << 30;
constexpr uint64_t kTotalMemory = 144 * kGiB;
constexpr uint64_t kReservedMemory = kGiB;
constexpr uint32_t kHopper = 9;
constexpr uint32_t kPowerLimitMilliwatts = 700000;
// Graphics, SM, memory, video.
using Clocks = std::array<uint32_t, 4>;
constexpr Clocks kClocks{1755, 1755, 3201, 1545};
constexpr Clocks kMaxClocks{1980, 1980, 3201, 1545};

std::atomic<int> users{0};
std::array<Gpu, kMaxGpus> gpus = [] {
  std::array<Gpu, kMaxGpus> all{};
  for (uint32_t i = 0; i < kMaxGpus; i++) all[i].index = i;
  return all;
}();

uint64_t used_memory(const Gpu* gpu) { return (32 + gpu->index) * kGiB; }

template <class Value>
Return give(Value* into, const Value& value) {
  if (users == 0) return kUninitialized;
  if (into == nullptr) return kInvalidArgument;
  *into = value;
  return kOk;
}

Return give_text(char* into, uint32_t size, const char* text) {
  if (users == 0) return kUninitialized;
  if (strlen(text) >= size) return kInsufficientSize;
  memcpy(into, text, strlen(text) + 1);
  return kOk;
}

Return give_clock(uint32_t* into, const Clocks& clocks, uint32_t type) {
  return type < clocks.size() ? give(into, clocks[type]) : kInvalidArgument;
}

}  // namespace

STANDIN_EXPORT Return nvmlInit_v2() {
  users++;
  return kOk;
}
STANDIN_EXPORT Return nvmlInitWithFlags(uint32_t /*flags*/) { return nvmlInit_v2(); }
STANDIN_EXPORT Return nvmlShutdown() {
  if (users == 0) return kUninitialized;
  users--;
  return kOk;
}

STANDIN_EXPORT const char* nvmlErrorString(int result) {
  switch (result) {
    case kOk:
      return "Success";
    case kUninitialized:
      return "Uninitialized";
    case kInvalidArgument:
      return "Invalid Argument";
    case kInsufficientSize:
      return "Insufficient Size";
    case kVersionMismatch:
      return "Argument version mismatch";
    default:
      return "Unknown Error";
  }
}

STANDIN_EXPORT Return nvmlSystemGetDriverVersion(char* into, uint32_t size) {
  return give_text(into, size, "580.95.05");
}
STANDIN_EXPORT Return nvmlSystemGetCudaDriverVersion(int* version) { return give(version, kCudaVersion); }
STANDIN_EXPORT Return nvmlSystemGetCudaDriverVersion_v2(int* version) { return give(version, kCudaVersion); }

STANDIN_EXPORT Return nvmlDeviceGetCount_v2(uint32_t* count) { return give(count, gpu_count()); }
STANDIN_EXPORT Return nvmlDeviceGetHandleByIndex_v2(uint32_t index, Gpu** gpu) {
  return index < gpu_count() ? give(gpu, &gpus[index]) : kInvalidArgument;
}
STANDIN_EXPORT Return nvmlDeviceGetIndex(Gpu* gpu, uint32_t* index) { return give(index, gpu->index); }
STANDIN_EXPORT Return nvmlDeviceGetName(Gpu* /*gpu*/, char* into, uint32_t size) {
  return give_text(into, size, kGpuName);
}

STANDIN_EXPORT Return nvmlDeviceGetUUID(Gpu* gpu, char* into, uint32_t size) {
  char text[48] = "GPU";
  const auto uuid = gpu_uuid(gpu->index);
  for (size_t i = 0; i < uuid.size(); i++) {
    const bool new_group = i == 0 || i == 4 || i == 6 || i == 8 || i == 10;
    snprintf(text + strlen(text), sizeof text - strlen(text), "%s%02x", new_group ? "-" : "", uuid[i]);
  }
  return give_text(into, size, text);
}

STANDIN_EXPORT Return nvmlDeviceGetPciInfo_v3(Gpu* gpu, PciInfo* into) {
  PciInfo pci{{}, 0, gpu_bus(gpu->index), 0, 0x233510de, 0x18be10de, {}};
  snprintf(pci.legacy_bus_id, sizeof pci.legacy_bus_id, "0000:%02X:00.0", pci.bus & 0xff);
  snprintf(pci.bus_id, sizeof pci.bus_id, "00000000:%02X:00.0", pci.bus);
  return give(into, pci);
}

STANDIN_EXPORT Return nvmlDeviceGetArchitecture(Gpu* /*gpu*/, uint32_t* into) { return give(into, kHopper); }
STANDIN_EXPORT Return nvmlDeviceGetCudaComputeCapability(Gpu* /*gpu*/, int* major, int* minor) {
  const Return result = give(major, 9);
  return result == kOk ? give(minor, 0) : result;
}

STANDIN_EXPORT Return nvmlDeviceGetUtilizationRates(Gpu* gpu, Utilization* into) {
  return give(into, {80 - gpu->index, 40});
}

STANDIN_EXPORT Return nvmlDeviceGetMemoryInfo(Gpu* gpu, Memory* into) {
  const uint64_t used = kReservedMemory + used_memory(gpu);
  return give(into, {kTotalMemory, kTotalMemory - used, used});
}
STANDIN_EXPORT Return nvmlDeviceGetMemoryInfo_v2(Gpu* gpu, MemoryV2* into) {
  constexpr uint32_t kVersion = sizeof(MemoryV2) | 2U << 24;
  if (into->version != kVersion) return kVersionMismatch;
  const uint64_t used = used_memory(gpu);
  return give(into, {kVersion, kTotalMemory, kReservedMemory, kTotalMemory - kReservedMemory - used, used});
}

STANDIN_EXPORT Return nvmlDeviceGetPowerUsage(Gpu* gpu, uint32_t* into) {
  return give(into, (350 + gpu->index) * 1000);
}
STANDIN_EXPORT Return nvmlDeviceGetEnforcedPowerLimit(Gpu* /*gpu*/, uint32_t* into) {
  return give(into, kPowerLimitMilliwatts);
}
STANDIN_EXPORT Return nvmlDeviceGetPowerManagementLimit(Gpu* /*gpu*/, uint32_t* into) {
  return give(into, kPowerLimitMilliwatts);
}
STANDIN_EXPORT Return nvmlDeviceGetTemperature(Gpu* gpu, uint32_t sensor, uint32_t* into) {
  return sensor == 0 ? give(into, 55 + gpu->index) : kInvalidArgument;
}

STANDIN_EXPORT Return nvmlDeviceGetClockInfo(Gpu* /*gpu*/, uint32_t type, uint32_t* into) {
  return give_clock(into, kClocks, type);
}
STANDIN_EXPORT Return nvmlDeviceGetMaxClockInfo(Gpu* /*gpu*/, uint32_t type, uint32_t* into) {
  return give_clock(into, kMaxClocks, type);
}
STANDIN_EXPORT Return nvmlDeviceGetCurrentClocksEventReasons(Gpu* /*gpu*/, uint64_t* into) { return give(into, {}); }
STANDIN_EXPORT Return nvmlDeviceGetCurrentClocksThrottleReasons(Gpu* /*gpu*/, uint64_t* into) { return give(into, {}); }

}  // namespace standin
