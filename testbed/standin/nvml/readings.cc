// The stand-in GPUs' readings that each have a call of their own.
#include "standin/nvml/nvml.h"

namespace standin {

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
struct ProcessInfo {
  uint32_t pid;
  uint64_t used_memory;
  uint32_t gpu_instance, compute_instance;
};

namespace {

// Graphics, SM, memory, video.
using Clocks = std::array<uint32_t, 4>;
constexpr Clocks kClocks{1755, 1755, 3201, 1545};
constexpr Clocks kMaxClocks{1980, 1980, 3201, 1545};

MemoryV2 memory_of(const Gpu* gpu) {
  constexpr uint32_t kVersion = sizeof(MemoryV2) | 2U << 24;
  const bool whole = gpu->instance == 0;
  const uint64_t total = (whole ? 144 : 71) * kGiB;
  const uint64_t reserved = whole ? kGiB : 0;
  const uint64_t used = (whole ? 32 + gpu->index : gpu->instance) * kGiB;
  return {kVersion, total, reserved, total - reserved - used, used};
}

uint64_t latest(const char* word, const Gpu* gpu, uint64_t fallback) {
  const auto found = events(word, gpu);
  return found.empty() ? fallback : found.back().at(0);
}

Return give_clock(Return entered, uint32_t* into, const Clocks& clocks, uint32_t type) {
  return type < clocks.size() ? give(entered, into, clocks[type]) : kInvalidArgument;
}

}  // namespace

STANDIN_EXPORT Return nvmlDeviceGetUtilizationRates(Gpu* gpu, Utilization* into) {
  const Return entered = enter_whole(__func__, gpu);
  if (entered == kOk && has_event("mig", gpu)) return kNotSupported;
  return give(entered, into, {static_cast<uint32_t>(latest("utilization", gpu, 80 - gpu->index)), 40});
}

STANDIN_EXPORT Return nvmlDeviceGetMemoryInfo(Gpu* gpu, Memory* into) {
  const MemoryV2 memory = memory_of(gpu);
  return give(enter(__func__, gpu), into, {memory.total, memory.free, memory.reserved + memory.used});
}
STANDIN_EXPORT Return nvmlDeviceGetMemoryInfo_v2(Gpu* gpu, MemoryV2* into) {
  const MemoryV2 memory = memory_of(gpu);
  return into->version == memory.version ? give(enter(__func__, gpu), into, memory) : kVersionMismatch;
}

STANDIN_EXPORT Return nvmlDeviceGetComputeRunningProcesses_v3(Gpu* gpu, uint32_t* count, ProcessInfo* into) {
  const auto listed = gpu->instance <= 1 ? events("process", gpu) : std::vector<std::vector<uint64_t>>{};
  const uint32_t room = *count;
  const Return entered = give(enter(__func__, gpu), count, static_cast<uint32_t>(listed.size()));
  if (entered != kOk) return entered;
  if (listed.size() > room) return kInsufficientSize;
  for (const auto& line : listed) *into++ = {static_cast<uint32_t>(line.at(0)), line.at(1), UINT32_MAX, UINT32_MAX};
  return kOk;
}

STANDIN_EXPORT Return nvmlDeviceGetPowerUsage(Gpu* gpu, uint32_t* milliwatts) {
  return give(enter_whole(__func__, gpu), milliwatts, (350 + gpu->index) * 1000);
}
STANDIN_EXPORT Return nvmlDeviceGetEnforcedPowerLimit(Gpu* gpu, uint32_t* milliwatts) {
  return give(enter_whole(__func__, gpu), milliwatts, 700000U);
}
STANDIN_EXPORT Return nvmlDeviceGetTotalEnergyConsumption(Gpu* gpu, uint64_t* millijoules) {
  return give(enter_whole(__func__, gpu), millijoules, uint64_t{5000000} + uint64_t{1000} * gpu->index);
}
STANDIN_EXPORT Return nvmlDeviceGetTemperature(Gpu* gpu, uint32_t sensor, uint32_t* into) {
  return sensor == 0 ? give(enter_whole(__func__, gpu), into, 55 + gpu->index) : kInvalidArgument;
}
STANDIN_EXPORT Return nvmlDeviceGetFanSpeed(Gpu* gpu, uint32_t* percent) {
  return give(enter_whole(__func__, gpu), percent, 30U);
}
STANDIN_EXPORT Return nvmlDeviceGetPerformanceState(Gpu* gpu, uint32_t* into) {
  return give(enter_whole(__func__, gpu), into, 0U);
}

STANDIN_EXPORT Return nvmlDeviceGetClockInfo(Gpu* gpu, uint32_t type, uint32_t* into) {
  return give_clock(enter_whole(__func__, gpu), into, kClocks, type);
}
STANDIN_EXPORT Return nvmlDeviceGetMaxClockInfo(Gpu* gpu, uint32_t type, uint32_t* into) {
  return give_clock(enter_whole(__func__, gpu), into, kMaxClocks, type);
}
STANDIN_EXPORT Return nvmlDeviceGetCurrentClocksEventReasons(Gpu* gpu, uint64_t* into) {
  return give(enter_whole(__func__, gpu), into, latest("throttle", gpu, 0));
}
STANDIN_EXPORT Return nvmlDeviceGetCurrentClocksThrottleReasons(Gpu* gpu, uint64_t* into) {
  return give(enter_whole(__func__, gpu), into, latest("throttle", gpu, 0));
}

STANDIN_EXPORT Return nvmlDeviceGetCurrPcieLinkGeneration(Gpu* gpu, uint32_t* into) {
  return give(enter_whole(__func__, gpu), into, 5U);
}
STANDIN_EXPORT Return nvmlDeviceGetCurrPcieLinkWidth(Gpu* gpu, uint32_t* into) {
  return give(enter_whole(__func__, gpu), into, 16U);
}
STANDIN_EXPORT Return nvmlDeviceGetPcieReplayCounter(Gpu* gpu, uint32_t* into) {
  return give(enter_whole(__func__, gpu), into, 6U);
}
STANDIN_EXPORT Return nvmlDeviceGetPcieThroughput(Gpu* gpu, uint32_t receiving, uint32_t* kibibytes) {
  return give(enter_whole(__func__, gpu), kibibytes, 1000 * (1 + receiving));
}

STANDIN_EXPORT Return nvmlDeviceGetTotalEccErrors(Gpu* gpu, uint32_t uncorrected, uint32_t aggregate, uint64_t* into) {
  constexpr uint64_t kCounts[2][2] = {{3, 30}, {0, 1}};
  if (uncorrected > 1 || aggregate > 1) return kInvalidArgument;
  return give(enter_whole(__func__, gpu), into, kCounts[uncorrected][aggregate]);
}
STANDIN_EXPORT Return nvmlDeviceGetRemappedRows(Gpu* gpu, uint32_t* correctable, uint32_t* uncorrectable,
                                                uint32_t* pending, uint32_t* failed) {
  const Return counted = give(give(enter_whole(__func__, gpu), correctable, 2U), uncorrectable, 1U);
  return give(give(counted, pending, 1U), failed, 0U);
}

}  // namespace standin
