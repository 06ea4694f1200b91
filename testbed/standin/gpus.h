// The GPUs that the stand-in driver and NVML agree on.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <cstdlib>

#define STANDIN_EXPORT extern "C" __attribute__((visibility("default")))

namespace standin {

constexpr uint32_t kMaxGpus = 64;
constexpr int kCudaVersion = 13000;
constexpr const char* kGpuName = "NVIDIA H200 (stand-in)";

inline uint32_t setting(const char* variable, uint32_t fallback) {
  const char* text = getenv(variable);
  return text != nullptr && *text != '\0' ? static_cast<uint32_t>(strtoul(text, nullptr, 10)) : fallback;
}

inline void raise_to(std::atomic<uint64_t>& latest, uint64_t time) {
  for (uint64_t known = latest; known < time && !latest.compare_exchange_weak(known, time);) {
  }
}

inline uint32_t gpu_count() {
  const uint32_t count = setting("STANDIN_GPUS", 1);
  return count < kMaxGpus ? count : kMaxGpus;
}

inline std::array<uint8_t, 16> gpu_uuid(uint32_t index) {
  return {0x57, 0xa4, 0xd1, 0, 0, 0, 0x40, 0, 0x80, 0, 0, 0, 0, 0, 0, static_cast<uint8_t>(index)};
}

inline uint32_t gpu_bus(uint32_t index) { return 16 + index; }

}  // namespace standin
