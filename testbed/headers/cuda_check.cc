// Compiles only if native/cuda/api.h agrees with the NVIDIA headers on the include path.
#include <cupti.h>

#include <string_view>

#include "cuda/api.h"
#include "gpuprof/segment.h"
#include "headers/alike.h"

namespace ours = gpuprof::cuda;

#define TIMED(Our, Their)                 \
  FIELD(Our, kind, Their, kind);          \
  FIELD(Our, start, Their, start);        \
  FIELD(Our, end, Their, end);            \
  FIELD(Our, device, Their, deviceId);    \
  FIELD(Our, call, Their, correlationId); \
  FIELD(Our, graph, Their, graphId)
#define KERNEL(Their)         \
  TIMED(KernelRecord, Their); \
  FIELD(KernelRecord, name, Their, name)
#define COPY(Our, Their)           \
  TIMED(Our, Their);               \
  FIELD(Our, bytes, Their, bytes); \
  FIELD(Our, copy_kind, Their, copyKind)

// NOLINTBEGIN(bugprone-sizeof-expression): the sizes of pointers are meant.
KERNEL(CUpti_ActivityKernel9);
#if CUPTI_API_VERSION >= 130000
KERNEL(CUpti_ActivityKernel10);
#endif
#if CUPTI_API_VERSION >= 130200
KERNEL(CUpti_ActivityKernel11);
#endif
COPY(CopyRecord, CUpti_ActivityMemcpy5);
COPY(CopyRecord, CUpti_ActivityMemcpy6);
COPY(PeerCopyRecord, CUpti_ActivityMemcpyPtoP4);
TIMED(MemsetRecord, CUpti_ActivityMemset4);
FIELD(MemsetRecord, bytes, CUpti_ActivityMemset4, bytes);
FIELD(MemsetRecord, memory_kind, CUpti_ActivityMemset4, memoryKind);
TIMED(GraphRecord, CUpti_ActivityGraphTrace);
TIMED(GraphRecord, CUpti_ActivityGraphTrace2);

FIELD(CallbackData, site, CUpti_CallbackData, callbackSite);
FIELD(CallbackData, function, CUpti_CallbackData, functionName);
FIELD(CallbackData, params, CUpti_CallbackData, functionParams);
FIELD(CallbackData, result, CUpti_CallbackData, functionReturnValue);
FIELD(CallbackData, context, CUpti_CallbackData, context);
FIELD(CallbackData, scratch, CUpti_CallbackData, correlationData);
FIELD(CallbackData, call, CUpti_CallbackData, correlationId);

#define INSTANTIATE(Their)                            \
  FIELD(InstantiateParams, exec, Their, phGraphExec); \
  FIELD(InstantiateParams, graph, Their, hGraph)
INSTANTIATE(cuGraphInstantiate_params);
INSTANTIATE(cuGraphInstantiate_v2_params);
INSTANTIATE(cuGraphInstantiateWithFlags_params);
INSTANTIATE(cuGraphInstantiateWithParams_params);
INSTANTIATE(cuGraphInstantiateWithParams_ptsz_params);
FIELD(InstantiateParams, flags, cuGraphInstantiateWithFlags_params, flags);
FIELD(InstantiateParams, flags_ptr, cuGraphInstantiateWithParams_params, instantiateParams);
static_assert(offsetof(CUDA_GRAPH_INSTANTIATE_PARAMS, flags) == 0 && sizeof(CUDA_GRAPH_INSTANTIATE_PARAMS::flags) == 8);

#define EXEC(Their, their_exec, their_target) \
  FIELD(ExecParams, exec, Their, their_exec); \
  FIELD(ExecParams, target, Their, their_target)
#define SET_NODE(Their)           \
  EXEC(Their, hGraphExec, hNode); \
  FIELD(ExecParams, details, Their, nodeParams)
EXEC(cuGraphLaunch_params, hGraph, hStream);
EXEC(cuGraphLaunch_ptsz_params, hGraphExec, hStream);
EXEC(cuGraphExecUpdate_params, hGraphExec, hGraph);
EXEC(cuGraphExecUpdate_v2_params, hGraphExec, hGraph);
EXEC(cuGraphNodeSetEnabled_params, hGraphExec, hNode);
EXEC(cuGraphExecChildGraphNodeSetParams_params, hGraphExec, hNode);
SET_NODE(cuGraphExecKernelNodeSetParams_params);
SET_NODE(cuGraphExecKernelNodeSetParams_v2_params);
SET_NODE(cuGraphExecNodeSetParams_params);
#define NAMES_EXEC(function) FIELD(ExecParams, exec, function##_params, hGraphExec)
NAMES_EXEC(cuGraphExecMemcpyNodeSetParams);
NAMES_EXEC(cuGraphExecMemsetNodeSetParams);
NAMES_EXEC(cuGraphExecHostNodeSetParams);
NAMES_EXEC(cuGraphExecEventRecordNodeSetEvent);
NAMES_EXEC(cuGraphExecEventWaitNodeSetEvent);
NAMES_EXEC(cuGraphExecExternalSemaphoresSignalNodeSetParams);
NAMES_EXEC(cuGraphExecExternalSemaphoresWaitNodeSetParams);
NAMES_EXEC(cuGraphExecBatchMemOpNodeSetParams);
NAMES_EXEC(cuGraphExecDestroy);
static_assert(offsetof(cuStreamDestroy_params, hStream) == 0 && offsetof(cuStreamDestroy_v2_params, hStream) == 0);

FIELD(KernelNodeParams, function, CUDA_KERNEL_NODE_PARAMS_v1, func);
FIELD(KernelNodeParams, function, CUDA_KERNEL_NODE_PARAMS_v2, func);
FIELD(KernelNodeParams, kernel, CUDA_KERNEL_NODE_PARAMS_v2, kern);
FIELD(KernelNodeParams, function, CUDA_KERNEL_NODE_PARAMS_v3, func);
FIELD(KernelNodeParams, kernel, CUDA_KERNEL_NODE_PARAMS_v3, kern);
FIELD(KernelNodeParams, grid[0], CUDA_KERNEL_NODE_PARAMS_v2, gridDimX);
FIELD(KernelNodeParams, grid[2], CUDA_KERNEL_NODE_PARAMS_v2, gridDimZ);
FIELD(NodeParams, type, CUgraphNodeParams, type);
FIELD(NodeParams, kernel, CUgraphNodeParams, kernel);
FIELD(NodeAttribute, device_updatable, CUkernelNodeAttrValue, deviceUpdatableKernelNode.deviceUpdatable);
FIELD(Record, kind, CUpti_Activity, kind);
// NOLINTEND(bugprone-sizeof-expression)
SAME(sizeof(ours::KernelNodeParams), sizeof(CUDA_KERNEL_NODE_PARAMS_v2));
SAME(sizeof(ours::NodeAttribute), sizeof(CUkernelNodeAttrValue));
SAME(alignof(ours::NodeAttribute), alignof(CUkernelNodeAttrValue));
SAME(sizeof(ours::Uuid), sizeof(CUuuid));

SAME(ours::kSuccess, CUPTI_SUCCESS);
SAME(ours::kSuccess, CUDA_SUCCESS);
SAME(ours::kNotReady, CUDA_ERROR_NOT_READY);
SAME(ours::kMultipleSubscribers, CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED);
SAME(ours::kCopies, CUPTI_ACTIVITY_KIND_MEMCPY);
SAME(ours::kMemsets, CUPTI_ACTIVITY_KIND_MEMSET);
SAME(ours::kKernels, CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
SAME(ours::kPeerCopies, CUPTI_ACTIVITY_KIND_MEMCPY2);
SAME(ours::kWholeGraphs, CUPTI_ACTIVITY_KIND_GRAPH_TRACE);
SAME(ours::kPerThreadBuffers, CUPTI_ACTIVITY_ATTR_PER_THREAD_ACTIVITY_BUFFER);
SAME(ours::kForcedFlush, CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
SAME(ours::kDriverDomain, CUPTI_CB_DOMAIN_DRIVER_API);
SAME(ours::kApiEnter, CUPTI_API_ENTER);
SAME(ours::kInstantiateForDeviceLaunch, CUDA_GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH);
SAME(ours::kInstantiateUpload, CUDA_GRAPH_INSTANTIATE_FLAG_UPLOAD);
SAME(ours::kCaptureRelaxed, CU_STREAM_CAPTURE_MODE_RELAXED);
SAME(ours::kEventWithoutTiming, CU_EVENT_DISABLE_TIMING);
SAME(ours::kStreamNonBlocking, CU_STREAM_NON_BLOCKING);
SAME(ours::kDeviceUpdatable, CU_LAUNCH_ATTRIBUTE_DEVICE_UPDATABLE_KERNEL_NODE);
SAME(0, CU_STREAM_CAPTURE_STATUS_NONE);
SAME(ours::kKernelNode, CU_GRAPH_NODE_TYPE_KERNEL);
SAME(ours::kCopyNode, CU_GRAPH_NODE_TYPE_MEMCPY);
SAME(ours::kMemsetNode, CU_GRAPH_NODE_TYPE_MEMSET);
SAME(ours::kHostNode, CU_GRAPH_NODE_TYPE_HOST);
SAME(ours::kChildGraphNode, CU_GRAPH_NODE_TYPE_GRAPH);
SAME(ours::kEmptyNode, CU_GRAPH_NODE_TYPE_EMPTY);
SAME(ours::kEventWaitNode, CU_GRAPH_NODE_TYPE_WAIT_EVENT);
SAME(ours::kEventRecordNode, CU_GRAPH_NODE_TYPE_EVENT_RECORD);
SAME(ours::kAllocNode, CU_GRAPH_NODE_TYPE_MEM_ALLOC);
SAME(ours::kFreeNode, CU_GRAPH_NODE_TYPE_MEM_FREE);
SAME(ours::kMemoryOperationsNode, CU_GRAPH_NODE_TYPE_BATCH_MEM_OP);
SAME(ours::kConditionalNode, CU_GRAPH_NODE_TYPE_CONDITIONAL);
static_assert(CUPTI_API_VERSION >= ours::kCupti12_0 && CUPTI_API_VERSION < ours::kCupti14_0);
static_assert(CUDA_VERSION != 12090 || CUPTI_API_VERSION == ours::kCupti12_9 + 1);
static_assert((CUDA_VERSION >= 13000) == (CUPTI_API_VERSION >= ours::kCupti13_0));
static_assert((CUDA_VERSION >= 13030) == (CUPTI_API_VERSION >= ours::kCupti13_3));

// The macro is a cast to a pointer, which no constant expression may hold, so its text is read.
#define TEXT(macro) #macro
#define EXPANDED(macro) TEXT(macro)
static_assert(std::string_view(EXPANDED(CU_STREAM_PER_THREAD)) == "((CUstream)0x2)" && ours::kPerThreadStream == 2);

// The segment numbers its copy and memory kinds as CUPTI does.
SAME(GPUPROF_COPY_OTHER, CUPTI_ACTIVITY_MEMCPY_KIND_UNKNOWN);
SAME(GPUPROF_COPY_HOST_TO_DEVICE, CUPTI_ACTIVITY_MEMCPY_KIND_HTOD);
SAME(GPUPROF_COPY_DEVICE_TO_HOST, CUPTI_ACTIVITY_MEMCPY_KIND_DTOH);
SAME(GPUPROF_COPY_HOST_TO_ARRAY, CUPTI_ACTIVITY_MEMCPY_KIND_HTOA);
SAME(GPUPROF_COPY_ARRAY_TO_HOST, CUPTI_ACTIVITY_MEMCPY_KIND_ATOH);
SAME(GPUPROF_COPY_ARRAY_TO_ARRAY, CUPTI_ACTIVITY_MEMCPY_KIND_ATOA);
SAME(GPUPROF_COPY_ARRAY_TO_DEVICE, CUPTI_ACTIVITY_MEMCPY_KIND_ATOD);
SAME(GPUPROF_COPY_DEVICE_TO_ARRAY, CUPTI_ACTIVITY_MEMCPY_KIND_DTOA);
SAME(GPUPROF_COPY_DEVICE_TO_DEVICE, CUPTI_ACTIVITY_MEMCPY_KIND_DTOD);
SAME(GPUPROF_COPY_HOST_TO_HOST, CUPTI_ACTIVITY_MEMCPY_KIND_HTOH);
SAME(GPUPROF_COPY_PEER_TO_PEER, CUPTI_ACTIVITY_MEMCPY_KIND_PTOP);
SAME(GPUPROF_MEMORY_UNKNOWN, CUPTI_ACTIVITY_MEMORY_KIND_UNKNOWN);
SAME(GPUPROF_MEMORY_PAGEABLE, CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE);
SAME(GPUPROF_MEMORY_PINNED, CUPTI_ACTIVITY_MEMORY_KIND_PINNED);
SAME(GPUPROF_MEMORY_DEVICE, CUPTI_ACTIVITY_MEMORY_KIND_DEVICE);
SAME(GPUPROF_MEMORY_ARRAY, CUPTI_ACTIVITY_MEMORY_KIND_ARRAY);
SAME(GPUPROF_MEMORY_MANAGED, CUPTI_ACTIVITY_MEMORY_KIND_MANAGED);
SAME(GPUPROF_MEMORY_DEVICE_STATIC, CUPTI_ACTIVITY_MEMORY_KIND_DEVICE_STATIC);
SAME(GPUPROF_MEMORY_MANAGED_STATIC, CUPTI_ACTIVITY_MEMORY_KIND_MANAGED_STATIC);

#define CALL_ID(function, id, meaning) SAME(id, CUPTI_DRIVER_TRACE_CBID_##function);
GPUPROF_DRIVER_CALLS(CALL_ID)
#if CUPTI_API_VERSION >= 130000
GPUPROF_DRIVER_CALLS_SINCE_13(CALL_ID)
#endif

namespace gpuprof::cuda {
#define SIGNATURE(symbol, parameters) static_assert(Alike<Result parameters, decltype(::symbol)>::value, #symbol);
GPUPROF_CUPTI_FUNCTIONS(SIGNATURE)
GPUPROF_CUPTI_GRAPH_FUNCTIONS(SIGNATURE)
GPUPROF_DRIVER_FUNCTIONS(SIGNATURE)
GPUPROF_DRIVER_GRAPH_FUNCTIONS(SIGNATURE)
SIGNATURE(cuDeviceGetUuid, (Uuid*, int))
static_assert(!Alike<Result(uint32_t*), decltype(::cuptiGetTimestamp)>::value, "the check can fail");
}  // namespace gpuprof::cuda
