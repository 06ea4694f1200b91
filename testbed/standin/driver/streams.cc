// Streams, and the calls that queue work on them or wait for them.
#include <algorithm>
#include <utility>

#include "gpuprof/segment.h"
#include "standin/driver/internal.h"
#include "standin/gpus.h"

namespace standin::driver {
namespace {

constexpr uint64_t kQueueLength = 200 * kMillisecond;
constexpr uint32_t kApiExit = 1;
// Not in the library's list, since it has no use for them.
constexpr cuda::CallbackId id_cuMemsetD8Async = 216;
constexpr cuda::CallbackId id_cuLaunchHostFunc = 527;

std::atomic<Tool*> attached{nullptr};
std::atomic<uint32_t> calls{0};
std::atomic<uint64_t> kernels_run{0};
std::atomic<uint64_t> replays_run{0};
std::atomic<uint64_t> twin_replays_run{0};
std::atomic<uint64_t> paddings_run{0};
std::atomic<Fault> current_fault{Fault::kNone};
std::array<std::atomic<uint64_t>, kMaxGpus> device_free_at;
std::array<std::atomic<bool>, kMaxGpus> had_kernels;
thread_local uint64_t gpus_of_thread = 0;

cuda::CallbackId call_for(const Work& work) {
  if (work.type == cuda::kKernelNode) return id_cuLaunchKernel;
  if (work.type == cuda::kMemsetNode) return id_cuMemsetD8Async;
  if (work.type != cuda::kCopyNode) return id_cuLaunchHostFunc;
  if (work.kind == GPUPROF_COPY_HOST_TO_DEVICE) return id_cuMemcpyHtoDAsync_v2;
  return work.kind == GPUPROF_COPY_DEVICE_TO_HOST ? id_cuMemcpyDtoHAsync_v2 : id_cuMemcpyAsync;
}

}  // namespace

STANDIN_EXPORT void standinAttachTool(Tool* tool) { attached = tool; }
Tool* tool() { return attached; }

ApiCall::ApiCall(cuda::CallbackId id, void* params) : id_(id) {
  data_.context = &calls;
  data_.params = params;
  data_.scratch = &scratch_;
  data_.call = fault() == Fault::kRepeatsIds ? calls.load() : ++calls;
  if (Tool* cupti = tool()) cupti->on_call(id_, data_);
}

ApiCall::~ApiCall() {
  data_.site = kApiExit;
  data_.result = &result_;
  if (Tool* cupti = tool()) cupti->on_call(id_, data_);
}

void count(Totals ran) {
  kernels_run += ran.kernels;
  replays_run += ran.replays;
  twin_replays_run += ran.twin_replays;
  paddings_run += ran.paddings;
}

Totals totals() { return {kernels_run, replays_run, twin_replays_run, paddings_run}; }

void set_fault(Fault fault) { current_fault = fault; }
Fault fault() { return current_fault; }

bool drives_several_gpus() { return (gpus_of_thread & (gpus_of_thread - 1)) != 0; }

uint64_t next_start(Stream& stream, uint64_t gap) {
  gpus_of_thread |= uint64_t{1} << stream.device;
  if (std::exchange(stream.follows_event, false)) gap += kEventCost;
  if (stream.free_at > kQueueLength) sleep_until(stream.free_at - kQueueLength);
  return std::max(now(), stream.free_at + gap);
}

void occupy(Stream& stream, uint64_t until) {
  stream.free_at = until;
  raise_to(device_free_at[stream.device], until);
}

bool has_had_kernels(uint32_t device) { return had_kernels[device]; }

void submit(Stream& stream, const Work& work) {
  const ApiCall call(call_for(work));
  if (stream.capture != nullptr) {
    stream.capture->push_back({work, {}});
    return;
  }
  const uint64_t start = next_start(stream, work.gap);
  occupy(stream, start + draw_length(work, start));
  if (work.type == cuda::kKernelNode) {
    count({1, 0, 0});
    had_kernels[stream.device] = true;
  }
  if (Tool* cupti = tool()) cupti->on_work(work, {stream.device, call.number(), 0}, {start, stream.free_at});
  if (work.blocks) sleep_until(stream.free_at);
}

void synchronize_device(uint32_t device) {
  const ApiCall call(id_cuCtxSynchronize);
  sleep_until(device_free_at[device]);
}

void synchronize_stream(const Stream& stream) {
  const ApiCall call(id_cuStreamSynchronize);
  sleep_until(stream.free_at);
}

void synchronize_event(uint64_t event) {
  const ApiCall call(id_cuEventSynchronize);
  sleep_until(event);
}

void wait_for_event(Stream& stream, uint64_t event) {
  const ApiCall call(id_cuStreamWaitEvent);
  occupy(stream, std::max(stream.free_at, event));
}

void destroy(Stream& stream) {
  cuda::Handle handle = &stream;
  const ApiCall call(id_cuStreamDestroy_v2, &handle);
  stream.free_at = 0;
}

void drain() {
  for (const std::atomic<uint64_t>& free_at : device_free_at) sleep_until(free_at);
}

STANDIN_EXPORT cuda::Result cuMemGetInfo_v2(size_t* free, size_t* total) {
  require_relaxed();
  *total = size_t{144} << 30;
  *free = fault() == Fault::kLacksMemory ? size_t{100} << 20 : size_t{111} << 30;
  return cuda::kSuccess;
}

STANDIN_EXPORT cuda::Result cuStreamCreate(Stream** stream, uint32_t /*flags*/) {
  *stream = new Stream;
  born(*stream, Kind::kStream);
  return cuda::kSuccess;
}

cuda::Result destroy_own_stream(Stream* stream) {
  destroy(*stream);
  died(stream);
  delete stream;
  return cuda::kSuccess;
}

STANDIN_EXPORT cuda::Result cuStreamGetFlags(cuda::Handle stream, uint32_t* flags) {
  *flags = reinterpret_cast<uintptr_t>(stream) > cuda::kPerThreadStream ? cuda::kStreamNonBlocking : 0;
  return cuda::kSuccess;
}

STANDIN_EXPORT cuda::Result cuStreamIsCapturing(cuda::Handle stream, uint32_t* status) {
  *status = stream_of(stream).capture != nullptr ? 1 : 0;
  return cuda::kSuccess;
}

}  // namespace standin::driver
