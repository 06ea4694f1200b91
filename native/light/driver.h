#pragma once

#include "cuda/owned.h"
#include "cuda/vendor.h"
#include "light/api.h"

// gpuprof links this name to the real driver, in the folder where this library stands as libcuda.so.1.
#define GPUPROF_DRIVER_ALIAS "libgpuprof_driver.so"

namespace gpuprof::light {

// The real driver, which this library depends on under another name.
void* real_driver();

// Another driver that LD_LIBRARY_PATH would have given this process; empty if there is none.
std::string shadowed_driver();

// The real driver's functions, so that our own calls are not intercepted.
struct Driver : cuda::Vendor {
  GPUPROF_LIGHT_FUNCTIONS(GPUPROF_POINTER)

  // Returns why it cannot be used, or an empty string.
  std::string bind_real();
};

// While one lives, this thread's own calls go to `context`.
class InContext {
 public:
  InContext(const Driver& driver, Handle context)
      : driver_(driver), own_(driver), entered_(driver.cuCtxPushCurrent_v2(context) == kSuccess) {}
  ~InContext() {
    Handle ours = nullptr;
    if (entered_) driver_.cuCtxPopCurrent_v2(&ours);
  }
  InContext(const InContext&) = delete;
  InContext& operator=(const InContext&) = delete;

  explicit operator bool() const { return entered_; }

 private:
  const Driver& driver_;
  const cuda::OwnCalls own_;
  const bool entered_;
};

// The time from one finished event to another, which may be negative. Returns kNotReady until both have finished.
inline Result elapsed(const Driver& driver, Handle from, Handle to, int64_t& ns) {
  float milliseconds = 0;
  const Result result = driver.cuEventElapsedTime(&milliseconds, from, to);
  ns = static_cast<int64_t>(static_cast<double>(milliseconds) * 1e6);
  return result;
}

}  // namespace gpuprof::light
