// The parts of the CUDA driver and the HIP runtime that reading device probes needs.
// testbed/headers/probes_check.cc holds each against the vendor's header.
#pragma once

#include <cstddef>
#include <cstdint>

namespace gpuprof::probes {

using Result = int;
using Handle = void*;
struct Uuid {
  uint8_t bytes[16];
};

// The two vendors agree on these.
constexpr Result kSuccess = 0;
constexpr Result kInvalidContext = 201;
constexpr Result kNotReady = 600;
constexpr uint32_t kCaptureRelaxed = 2;
constexpr uint32_t kStreamNonBlocking = 1;
constexpr uint32_t kBufferId = 7;

constexpr uint32_t kHipWallClockRate = 10017;  // In kHz.

// X(our name, CUDA's, HIP's, parameters)
#define GPUPROF_GPU_FUNCTIONS(X)                                                                               \
  X(exchange_capture_mode, cuThreadExchangeStreamCaptureMode, hipThreadExchangeStreamCaptureMode, (uint32_t*)) \
  X(current_device, cuCtxGetDevice, hipGetDevice, (int*))                                                      \
  X(device_uuid, cuDeviceGetUuid_v2, hipDeviceGetUuid, (Uuid*, int))                                           \
  X(allocate, cuMemAlloc_v2, hipMalloc, (uint64_t**, size_t))                                                  \
  X(allocate_pinned, cuMemHostAlloc, hipHostMalloc, (uint64_t**, size_t, uint32_t))                            \
  X(create_stream, cuStreamCreate, hipStreamCreateWithFlags, (Handle*, uint32_t))                              \
  X(copy_to_device, cuMemcpyHtoDAsync_v2, hipMemcpyHtoDAsync, (uint64_t*, uint64_t*, size_t, Handle))          \
  X(copy_to_host, cuMemcpyDtoHAsync_v2, hipMemcpyDtoHAsync, (uint64_t*, uint64_t*, size_t, Handle))            \
  X(query_stream, cuStreamQuery, hipStreamQuery, (Handle))                                                     \
  X(pointer_attribute, cuPointerGetAttribute, hipPointerGetAttribute, (void*, uint32_t, uint64_t*))

#define GPUPROF_CUDA_ONLY_FUNCTIONS(X) \
  X(cuCtxGetCurrent, (Handle*))        \
  X(cuCtxSetCurrent, (Handle))

#define GPUPROF_HIP_ONLY_FUNCTIONS(X) \
  X(hipSetDevice, (int))              \
  X(hipGetLastError, ())              \
  X(hipRuntimeGetVersion, (int*))     \
  X(hipDeviceGetAttribute, (int*, uint32_t, int))

}  // namespace gpuprof::probes
