#pragma once

#include <string>

#include "core/binder.h"
#include "probes/gpu_api.h"

namespace gpuprof::probes {

// A CUDA context, or one more than the ordinal of a HIP device.
union Context {
  Handle handle;
  uintptr_t number;
};

// The CUDA driver or the HIP runtime that the workload has loaded. None is ever loaded or started for it.
class Runtime {
 public:
  // NOLINTNEXTLINE(bugprone-macro-parentheses)
#define GPUPROF_MEMBER(ours, cuda, hip, parameters) Result(*ours) parameters = nullptr;
  GPUPROF_GPU_FUNCTIONS(GPUPROF_MEMBER)

  explicit Runtime(bool hip) : hip_(hip) {}
  // Returns why it cannot be used, or an empty string.
  std::string bind();

  // The calling thread's, or 0.
  Context current() const;
  Result enter(Context context) const;
  // So that a context which ends is not this thread's when it asks about another.
  void leave() const;
  // Gives a number that no later allocation at that address has. It fails once the memory's context has ended.
  Result buffer_id(uint64_t* memory, uint64_t& id) const;

  // Of the current device.
  std::string device_name() const;
  uint64_t tick() const;  // As probe.h gives it; 0 if it is not known.

  // Tells the library that traces this runtime, if there is one, that the calling thread's calls are not the
  // workload's. That library then calls `on_context_end` before and after any call that may end a context.
  void introduce_thread(void (*on_context_end)(bool before)) const;

 private:
  GPUPROF_CUDA_ONLY_FUNCTIONS(GPUPROF_POINTER)
  GPUPROF_HIP_ONLY_FUNCTIONS(GPUPROF_POINTER)
  // It differs from device_uuid for a MIG instance, and may be missing.
  Result (*whole_gpu_uuid_)(Uuid*, int) = nullptr;

  const bool hip_;
  bool bound_ = false;
};

}  // namespace gpuprof::probes
