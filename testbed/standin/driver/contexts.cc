// Contexts, of which each device has one, and what else a thread carries from call to call.
#include <utility>

#include "standin/driver/entries.h"
#include "standin/driver/internal.h"
#include "standin/gpus.h"

namespace standin::driver {
namespace {

constexpr Result kInvalidContext = 201;

std::array<char, kMaxGpus> contexts;
// Plain values, because exit handlers run after threads' objects are destroyed.
thread_local std::array<char*, 8> stack{};
thread_local size_t top = 0;
thread_local uint32_t capture_mode = 0;

}  // namespace

Handle context_of(uint32_t device) { return &contexts[device]; }

void make_current(uint32_t device) { stack[top] = &contexts[device]; }

uint32_t current_device() {
  if (stack[top] == nullptr) crash("a call needed a context, and its thread had none");
  return static_cast<uint32_t>(stack[top] - contexts.data());
}

ThreadState thread_state() { return {stack[top], top, capture_mode}; }

// The profiler cannot know when another thread is capturing, so this holds at all times.
void require_relaxed() {
  if (capture_mode != cuda::kCaptureRelaxed) crash("the profiler made a call that spoils another thread's capture");
}

STANDIN_EXPORT Result cuThreadExchangeStreamCaptureMode(uint32_t* mode) {
  std::swap(capture_mode, *mode);
  return kSuccess;
}

STANDIN_EXPORT Result cuCtxGetCurrent(Handle* context) {
  *context = stack[top];
  return kSuccess;
}

STANDIN_EXPORT Result cuCtxGetDevice(int* device) {
  if (stack[top] == nullptr) return kInvalidContext;
  *device = static_cast<int>(current_device());
  return kSuccess;
}

STANDIN_EXPORT Result cuCtxPushCurrent_v2(char* context) {
  if (context == nullptr) return kInvalidValue;
  stack.at(++top) = context;
  return kSuccess;
}

STANDIN_EXPORT Result cuCtxPopCurrent_v2(Handle* context) {
  if (top == 0) crash("the profiler took the workload's context off its thread");
  *context = stack[top--];
  return kSuccess;
}

STANDIN_EXPORT Result cuStreamGetCtx(Handle stream, Handle* context) {
  if (fault() == Fault::kHidesContexts) return kInvalidHandle;
  *context = &contexts[stream_of(stream).device];
  return kSuccess;
}

STANDIN_EXPORT Result cuPointerGetAttributes(uint32_t count, const PointerAttribute* asked, void** answers,
                                             Address address) {
  const auto memory = static_cast<Memory>(address >> 56);
  for (uint32_t i = 0; i < count; i++) {
    uint32_t& answer = *static_cast<uint32_t*>(answers[i]);
    if (asked[i] == kIsManaged) {
      answer = memory == Memory::kManaged ? 1 : 0;
    } else if (asked[i] == kDeviceOrdinal) {
      answer = address >> 48 & 0xff;
    } else {
      answer = memory == Memory::kPageable ? kUnregistered : memory == Memory::kPinned ? kHost : kDevice;
    }
  }
  return kSuccess;
}

// An array's handle is its descriptor.
STANDIN_EXPORT Result cuArray3DGetDescriptor_v2(ArrayDescriptor* descriptor, const ArrayDescriptor* array) {
  *descriptor = *array;
  return kSuccess;
}

}  // namespace standin::driver
