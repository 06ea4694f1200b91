// The parts of the CUDA driver and CUPTI interfaces that we use, so that the library
// builds without a toolkit. testbed/headers/cuda_check.cc holds each against NVIDIA's headers.
//
// Records are declared only as far as the last field that we read. Later
// revisions of a record add fields at its end.
#pragma once

#include <cstddef>
#include <cstdint>

namespace gpuprof::cuda {

using Result = int;  // CUresult and CUptiResult.
using Handle = void*;
using CallbackId = uint32_t;

constexpr Result kSuccess = 0;
constexpr Result kMultipleSubscribers = 39;
constexpr Result kNotReady = 600;

// Values of cuptiGetVersion.
constexpr uint32_t kCupti12_0 = 18;  // NVIDIA lists 19 for it, but 12.1 still gives the number of 11.8.
constexpr uint32_t kCupti12_4 = 22;
constexpr uint32_t kCupti12_8 = 26;
constexpr uint32_t kCupti12_9 = 27;
constexpr uint32_t kCupti13_0 = 130000;
constexpr uint32_t kCupti13_0Update1 = 130001;
constexpr uint32_t kCupti13_3 = 130300;
constexpr uint32_t kCupti14_0 = 140000;

enum Activity : uint32_t { kCopies = 1, kMemsets = 2, kKernels = 10, kPeerCopies = 22, kWholeGraphs = 51 };

constexpr uint32_t kPerThreadBuffers = 9;
constexpr uint32_t kForcedFlush = 1;
constexpr uint32_t kDriverDomain = 1;
constexpr uint32_t kApiEnter = 0;
constexpr uint64_t kInstantiateUpload = 2;
constexpr uint64_t kInstantiateForDeviceLaunch = 4;
constexpr uint32_t kCaptureRelaxed = 2;
constexpr uint32_t kEventWithoutTiming = 2;
constexpr uint32_t kStreamNonBlocking = 1;
constexpr uintptr_t kPerThreadStream = 2;
constexpr uint32_t kDeviceUpdatable = 13;

struct Record {
  Activity kind;
};

struct KernelRecord {
  Activity kind;
  uint32_t unused0[3];
  uint64_t start;
  uint64_t end;
  uint64_t unused1;
  uint32_t device;
  uint32_t unused2[12];
  uint32_t call;
  uint64_t unused3;
  const char* name;
  uint32_t unused4[11];
  uint32_t graph;
};

struct CopyRecord {
  Activity kind;
  uint8_t copy_kind;
  uint8_t unused0[3];
  uint64_t bytes;
  uint64_t start;
  uint64_t end;
  uint32_t device;
  uint32_t unused1[2];
  uint32_t call;
  uint32_t unused2[6];
  uint32_t graph;
};

struct PeerCopyRecord {
  Activity kind;
  uint8_t copy_kind;
  uint8_t unused0[3];
  uint64_t bytes;
  uint64_t start;
  uint64_t end;
  uint32_t device;
  uint32_t unused1[6];
  uint32_t call;
  uint32_t unused2[4];
  uint32_t graph;
};

struct MemsetRecord {
  Activity kind;
  uint32_t unused0;
  uint64_t bytes;
  uint64_t start;
  uint64_t end;
  uint32_t device;
  uint32_t unused1[2];
  uint32_t call;
  uint16_t unused2;
  uint16_t memory_kind;
  uint32_t unused3[5];
  uint32_t graph;
};

struct GraphRecord {
  Activity kind;
  uint32_t call;
  uint64_t start;
  uint64_t end;
  uint32_t device;
  uint32_t graph;
};

struct CallbackData {
  uint32_t site;
  const char* function;
  void* params;
  const Result* result;  // At exit.
  const void* unused0;
  Handle context;
  uint32_t unused1;
  uint64_t* scratch;  // Kept from entry to exit.
  uint32_t call;
};

// The leading arguments of the driver calls that we watch.
struct InstantiateParams {
  Handle* exec;
  Handle graph;
  union {
    uint64_t flags;             // cuGraphInstantiateWithFlags
    const uint64_t* flags_ptr;  // cuGraphInstantiateWithParams
  };
};
struct ExecParams {
  Handle exec;
  Handle target;        // A stream, a graph or a node.
  const void* details;  // The node's new parameters.
};

enum NodeType : uint32_t {
  kKernelNode = 0,
  kCopyNode = 1,
  kMemsetNode = 2,
  kHostNode = 3,
  kChildGraphNode = 4,
  kEmptyNode = 5,
  kEventWaitNode = 6,
  kEventRecordNode = 7,
  kAllocNode = 10,
  kFreeNode = 11,
  kMemoryOperationsNode = 12,
  kConditionalNode = 13,
};

struct KernelNodeParams {
  Handle function;
  uint32_t grid[3];
  uint32_t unused0[4];
  void* unused1[2];
  Handle kernel;  // Used if function is null. Absent from the first revision.
  Handle unused2;
};

struct NodeParams {
  NodeType type;
  uint32_t unused[3];
  KernelNodeParams kernel;
};

struct NodeAttribute {
  int32_t device_updatable;
  uint32_t unused0;
  uint64_t unused1[7];
};

struct Uuid {
  uint8_t bytes[16];
};

using Callback = void (*)(void* user, uint32_t domain, CallbackId id, const void* data);
using BufferRequest = void (*)(uint8_t** buffer, size_t* size, size_t* max_records);
using BufferComplete = void (*)(Handle context, uint32_t stream, uint8_t* buffer, size_t size, size_t used);

// X(symbol, parameters). Every function returns a Result.
#define GPUPROF_CUPTI_FUNCTIONS(X)                                   \
  X(cuptiGetVersion, (uint32_t*))                                    \
  X(cuptiGetResultString, (Result, const char**))                    \
  X(cuptiGetTimestamp, (uint64_t*))                                  \
  X(cuptiSubscribe, (Handle*, Callback, void*))                      \
  X(cuptiUnsubscribe, (Handle))                                      \
  X(cuptiEnableCallback, (uint32_t, Handle, uint32_t, CallbackId))   \
  X(cuptiActivityRegisterCallbacks, (BufferRequest, BufferComplete)) \
  X(cuptiActivitySetAttribute, (uint32_t, size_t*, void*))           \
  X(cuptiActivityEnable, (Activity))                                 \
  X(cuptiActivityDisable, (Activity))                                \
  X(cuptiActivityFlushAll, (uint32_t))                               \
  X(cuptiActivityFlushPeriod, (uint32_t))                            \
  X(cuptiActivityGetNextRecord, (uint8_t*, size_t, Record**))        \
  X(cuptiActivityGetNumDroppedRecords, (Handle, uint32_t, size_t*))

#define GPUPROF_CUPTI_GRAPH_FUNCTIONS(X) X(cuptiGetGraphExecId, (Handle, uint32_t*))

#define GPUPROF_DRIVER_FUNCTIONS(X)     \
  X(cuDriverGetVersion, (int*))         \
  X(cuDeviceGetCount, (int*))           \
  X(cuDeviceGetUuid_v2, (Uuid*, int))   \
  X(cuDeviceGetName, (char*, int, int)) \
  X(cuDeviceGetPCIBusId, (char*, int, int))

#define GPUPROF_DRIVER_GRAPH_FUNCTIONS(X)                               \
  X(cuGraphGetNodes, (Handle, Handle*, size_t*))                        \
  X(cuGraphNodeGetType, (Handle, NodeType*))                            \
  X(cuGraphKernelNodeGetParams_v2, (Handle, KernelNodeParams*))         \
  X(cuGraphKernelNodeGetAttribute, (Handle, uint32_t, NodeAttribute*))  \
  X(cuGraphChildGraphNodeGetGraph, (Handle, Handle*))                   \
  X(cuFuncGetName, (const char**, Handle))                              \
  X(cuKernelGetName, (const char**, Handle))                            \
  X(cuStreamIsCapturing, (Handle, uint32_t*))                           \
  X(cuThreadExchangeStreamCaptureMode, (uint32_t*))                     \
  X(cuGraphClone, (Handle*, Handle))                                    \
  X(cuGraphDestroy, (Handle))                                           \
  X(cuGraphInstantiateWithFlags, (Handle*, Handle, unsigned long long)) \
  X(cuGraphUpload, (Handle, Handle))                                    \
  X(cuGraphExecDestroy, (Handle))                                       \
  X(cuMemGetInfo_v2, (size_t*, size_t*))                                \
  X(cuStreamCreate, (Handle*, uint32_t))                                \
  X(cuStreamDestroy_v2, (Handle))                                       \
  X(cuEventCreate, (Handle*, uint32_t))                                 \
  X(cuEventRecord, (Handle, Handle))                                    \
  X(cuEventQuery, (Handle))                                             \
  X(cuEventDestroy_v2, (Handle))                                        \
  X(cuStreamWaitEvent, (Handle, Handle, uint32_t))

// What a driver call means to us.
enum class Call : uint8_t {
  kIgnored,
  kWaitContext,
  kWaitStream,
  kWaitEvent,
  kStreamWaitsEvent,
  kCopy,
  kEagerLaunch,
  kGraphLaunch,
  kGraphLaunchPerThread,
  kInstantiate,
  kInstantiateWithFlags,
  kInstantiateWithParams,
  kUpdate,
  kSetKernelV1,
  kSetKernel,
  kSetNode,
  kAlterNodes,
  kSetArguments,
  kUpload,
  kDestroy,
  kEndStream,
  kEndContext,
};

// X(driver function, CUPTI's id for it, meaning).
#define GPUPROF_DRIVER_CALLS(X)                                           \
  X(cuCtxSynchronize, 17, kWaitContext)                                   \
  X(cuStreamSynchronize, 126, kWaitStream)                                \
  X(cuStreamSynchronize_ptsz, 440, kWaitStream)                           \
  X(cuEventSynchronize, 121, kWaitEvent)                                  \
  X(cuStreamWaitEvent, 295, kStreamWaitsEvent)                            \
  X(cuStreamWaitEvent_ptsz, 436, kStreamWaitsEvent)                       \
  X(cuMemcpy, 305, kCopy)                                                 \
  X(cuMemcpy_ptds, 408, kCopy)                                            \
  X(cuMemcpyAsync, 306, kCopy)                                            \
  X(cuMemcpyAsync_ptsz, 418, kCopy)                                       \
  X(cuMemcpyHtoD_v2, 276, kCopy)                                          \
  X(cuMemcpyHtoD_v2_ptds, 397, kCopy)                                     \
  X(cuMemcpyHtoDAsync_v2, 277, kCopy)                                     \
  X(cuMemcpyHtoDAsync_v2_ptsz, 421, kCopy)                                \
  X(cuMemcpyDtoH_v2, 278, kCopy)                                          \
  X(cuMemcpyDtoH_v2_ptds, 398, kCopy)                                     \
  X(cuMemcpyDtoHAsync_v2, 279, kCopy)                                     \
  X(cuMemcpyDtoHAsync_v2_ptsz, 422, kCopy)                                \
  X(cuMemcpyAtoH_v2, 282, kCopy)                                          \
  X(cuMemcpyAtoH_v2_ptds, 403, kCopy)                                     \
  X(cuMemcpyHtoA_v2, 292, kCopy)                                          \
  X(cuMemcpyHtoA_v2_ptds, 402, kCopy)                                     \
  X(cuMemcpy2D_v2, 287, kCopy)                                            \
  X(cuMemcpy2D_v2_ptds, 405, kCopy)                                       \
  X(cuMemcpy2DUnaligned_v2, 288, kCopy)                                   \
  X(cuMemcpy2DUnaligned_v2_ptds, 406, kCopy)                              \
  X(cuMemcpy2DAsync_v2, 289, kCopy)                                       \
  X(cuMemcpy2DAsync_v2_ptsz, 424, kCopy)                                  \
  X(cuMemcpy3D_v2, 290, kCopy)                                            \
  X(cuMemcpy3D_v2_ptds, 407, kCopy)                                       \
  X(cuMemcpy3DAsync_v2, 291, kCopy)                                       \
  X(cuMemcpy3DAsync_v2_ptsz, 425, kCopy)                                  \
  X(cuLaunch, 115, kEagerLaunch)                                          \
  X(cuLaunchGrid, 116, kEagerLaunch)                                      \
  X(cuLaunchGridAsync, 117, kEagerLaunch)                                 \
  X(cuLaunchKernel, 307, kEagerLaunch)                                    \
  X(cuLaunchKernel_ptsz, 442, kEagerLaunch)                               \
  X(cuLaunchKernelEx, 652, kEagerLaunch)                                  \
  X(cuLaunchKernelEx_ptsz, 653, kEagerLaunch)                             \
  X(cuLaunchCooperativeKernel, 477, kEagerLaunch)                         \
  X(cuLaunchCooperativeKernel_ptsz, 478, kEagerLaunch)                    \
  X(cuLaunchCooperativeKernelMultiDevice, 480, kEagerLaunch)              \
  X(cuGraphLaunch, 514, kGraphLaunch)                                     \
  X(cuGraphLaunch_ptsz, 515, kGraphLaunchPerThread)                       \
  X(cuGraphInstantiate, 513, kInstantiate)                                \
  X(cuGraphInstantiate_v2, 578, kInstantiate)                             \
  X(cuGraphInstantiateWithFlags, 643, kInstantiateWithFlags)              \
  X(cuGraphInstantiateWithParams, 656, kInstantiateWithParams)            \
  X(cuGraphInstantiateWithParams_ptsz, 657, kInstantiateWithParams)       \
  X(cuGraphExecUpdate, 561, kUpdate)                                      \
  X(cuGraphExecUpdate_v2, 696, kUpdate)                                   \
  X(cuGraphExecKernelNodeSetParams, 538, kSetKernelV1)                    \
  X(cuGraphExecKernelNodeSetParams_v2, 692, kSetKernel)                   \
  X(cuGraphExecNodeSetParams, 714, kSetNode)                              \
  X(cuGraphExecChildGraphNodeSetParams, 586, kAlterNodes)                 \
  X(cuGraphNodeSetEnabled, 650, kAlterNodes)                              \
  X(cuGraphExecMemcpyNodeSetParams, 562, kSetArguments)                   \
  X(cuGraphExecMemsetNodeSetParams, 563, kSetArguments)                   \
  X(cuGraphExecHostNodeSetParams, 564, kSetArguments)                     \
  X(cuGraphExecEventRecordNodeSetEvent, 595, kSetArguments)               \
  X(cuGraphExecEventWaitNodeSetEvent, 596, kSetArguments)                 \
  X(cuGraphExecExternalSemaphoresSignalNodeSetParams, 624, kSetArguments) \
  X(cuGraphExecExternalSemaphoresWaitNodeSetParams, 625, kSetArguments)   \
  X(cuGraphExecBatchMemOpNodeSetParams, 672, kSetArguments)               \
  X(cuGraphUpload, 580, kUpload)                                          \
  X(cuGraphUpload_ptsz, 581, kUpload)                                     \
  X(cuGraphExecDestroy, 516, kDestroy)                                    \
  X(cuStreamDestroy, 127, kEndStream)                                     \
  X(cuStreamDestroy_v2, 326, kEndStream)                                  \
  X(cuCtxDestroy, 11, kEndContext)                                        \
  X(cuCtxDestroy_v2, 322, kEndContext)                                    \
  X(cuCtxDetach, 13, kEndContext)                                         \
  X(cuDevicePrimaryCtxRelease, 387, kEndContext)                          \
  X(cuDevicePrimaryCtxRelease_v2, 544, kEndContext)                       \
  X(cuDevicePrimaryCtxReset, 389, kEndContext)                            \
  X(cuDevicePrimaryCtxReset_v2, 545, kEndContext)                         \
  X(cuGreenCtxDestroy, 744, kEndContext)

#define GPUPROF_DRIVER_CALLS_SINCE_13(X) X(cuCtxSynchronize_v2, 800, kWaitContext)

}  // namespace gpuprof::cuda
