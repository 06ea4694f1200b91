// What light mode uses of the CUDA driver beyond cuda/api.h. testbed/headers holds it against NVIDIA's headers.
#pragma once

#include "cuda/api.h"

namespace gpuprof::light {

using cuda::Handle;
using cuda::kNotReady;
using cuda::kSuccess;
using cuda::Result;
using Address = unsigned long long;  // CUdeviceptr

constexpr Result kNotFound = 500;
constexpr uintptr_t kLegacyStream = 1;
constexpr uint64_t kLegacyStreamVariant = 1;
constexpr uint64_t kPerThreadStreamVariant = 2;

enum MemoryType : uint32_t { kUnregistered = 0, kHost = 1, kDevice = 2, kArray = 3, kUnified = 4 };
enum PointerAttribute : uint32_t { kMemoryType = 2, kIsManaged = 8, kDeviceOrdinal = 9 };

struct LaunchConfig {
  uint32_t grid[3];
  uint32_t unused[4];
  Handle stream;
};

struct DeviceLaunch {
  Handle function;
  uint32_t unused0[7];
  Handle stream;
  void* unused1;
};

template <size_t kCoordinates, size_t kLayout>
struct CopyEnd {
  size_t unused0[kCoordinates];
  MemoryType type;
  const void* unused1;
  Address address;
  size_t unused2[kLayout];
};

struct Copy2D {
  CopyEnd<2, 2> from, to;
  size_t extent[2];  // The first is in bytes.
};

// Between peers too.
struct Copy3D {
  CopyEnd<4, 4> from, to;
  size_t extent[3];
};

struct BatchedCopy3D {
  static constexpr uint32_t kPointer = 1;
  struct End {
    uint32_t type;
    union {
      Address address;
      Handle array;
    };
    size_t unused[3];
  };
  End from, to;
  size_t extent[3];  // In elements, which are bytes unless an end is an array.
  uint32_t unused[2];
};

// All zero for an edge that waits for the whole of its first node.
struct EdgeData {
  uint8_t bytes[8];
};

struct ArrayDescriptor {
  size_t unused0[3];
  uint32_t format;
  uint32_t channels;
  uint32_t unused1;
};

struct ArrayFormat {
  uint32_t format;
  uint32_t bytes;  // A channel.
};
// Unsigned and signed integers, half and float.
constexpr ArrayFormat kPlainFormats[] = {{1, 1}, {2, 2}, {3, 4}, {8, 1}, {9, 2}, {10, 4}, {16, 2}, {32, 4}};

// X(symbol, parameters). Every function returns a Result.
#define GPUPROF_LIGHT_FUNCTIONS(X)                                                                          \
  X(cuCtxGetCurrent, (Handle*))                                                                             \
  X(cuCtxGetDevice, (int*))                                                                                 \
  X(cuCtxPushCurrent_v2, (Handle))                                                                          \
  X(cuCtxPopCurrent_v2, (Handle*))                                                                          \
  X(cuStreamGetCtx, (Handle, Handle*))                                                                      \
  X(cuEventElapsedTime, (float*, Handle, Handle))                                                           \
  X(cuPointerGetAttributes, (uint32_t, PointerAttribute*, void**, Address))                                 \
  X(cuArray3DGetDescriptor_v2, (ArrayDescriptor*, Handle))                                                  \
  X(cuLibraryLoadData, (Handle*, const void*, uint32_t*, void**, uint32_t, uint32_t*, void**, uint32_t))    \
  X(cuLibraryGetKernel, (Handle*, Handle, const char*))                                                     \
  X(cuLibraryUnload, (Handle))                                                                              \
  X(cuKernelGetFunction, (Handle*, Handle))                                                                 \
  X(cuLaunchKernel,                                                                                         \
    (Handle, uint32_t, uint32_t, uint32_t, uint32_t, uint32_t, uint32_t, uint32_t, Handle, void**, void**)) \
  X(cuGraphGetEdges_v2, (Handle, Handle*, Handle*, EdgeData*, size_t*))                                     \
  X(cuGraphAddDependencies, (Handle, const Handle*, const Handle*, size_t))                                 \
  X(cuGraphNodeFindInClone, (Handle*, Handle, Handle))                                                      \
  X(cuGraphKernelNodeSetParams, (Handle, const void*))                                                      \
  X(cuGraphKernelNodeSetParams_v2, (Handle, const void*))                                                   \
  X(cuGraphNodeSetParams, (Handle, void*))                                                                  \
  X(cuStreamGetFlags, (Handle, uint32_t*))                                                                  \
  X(cuGraphAddEventRecordNode, (Handle*, Handle, const Handle*, size_t, Handle))

}  // namespace gpuprof::light
