#include "cuda/vendor.h"

#include "cuda/cupti_search.h"

namespace gpuprof::cuda {

std::string Vendor::bind_driver(void* driver) {
  if (driver == nullptr) return "the CUDA driver is not loaded as libcuda.so.1";
  Binder binder{driver};
  GPUPROF_DRIVER_FUNCTIONS(GPUPROF_BIND)
  if (binder.missing != nullptr || cuDriverGetVersion(&driver_version) != kSuccess || driver_version < 12000) {
    return "the NVIDIA driver is too old; one for CUDA 12 or later is needed";
  }
  GPUPROF_DRIVER_GRAPH_FUNCTIONS(GPUPROF_BIND)
  has_graph_functions = binder.missing == nullptr;
  binder(cuDeviceGetUuid, "cuDeviceGetUuid");
  return "";
}

std::string Vendor::bind_cupti() {
  const CuptiLibrary cupti = find_cupti(driver_version / 1000);
  if (!cupti.problem.empty()) return cupti.problem;
  path = cupti.path;
  Binder binder{cupti.handle};
  GPUPROF_CUPTI_FUNCTIONS(GPUPROF_BIND)
  if (binder.missing != nullptr) return path + " lacks " + binder.missing + "; CUPTI 12 or 13 is needed";
  GPUPROF_CUPTI_GRAPH_FUNCTIONS(GPUPROF_BIND)
  if (const Result result = cuptiGetVersion(&version); result != kSuccess) {
    return path + " does not start: " + explain(result);
  }
  if (version < kCupti12_0 || version >= kCupti14_0) return path + " is CUPTI " + release() + "; 12 or 13 is needed";
  has_graph_functions = has_graph_functions && binder.missing == nullptr && version >= kCupti12_4;
  return "";
}

std::string Vendor::subscribe(Callback callback) {
  const Result result = cuptiSubscribe(&subscriber, callback, nullptr);
  if (result == kSuccess) return "";
  subscriber = nullptr;
  if (result != kMultipleSubscribers) return path + " does not start: " + explain(result);
  return "another profiler (torch.profiler, Nsight or the like) held CUPTI first, so gpuprof stands aside; "
         "run without it to get kernels here";
}

Buffers::Policy Vendor::arrange_buffers() const {
  uint8_t on = 1;
  size_t size = sizeof on;
  return {cuptiActivitySetAttribute(kPerThreadBuffers, &size, &on) == kSuccess, version >= kCupti12_9};
}

std::string Vendor::explain(Result cupti_result) const {
  const char* text = nullptr;
  cuptiGetResultString(cupti_result, &text);
  return text != nullptr ? text : "error " + std::to_string(cupti_result);
}

std::string Vendor::release() const {
  if (version >= kCupti13_0) return std::to_string(version / 10000) + "." + std::to_string(version / 100 % 100);
  if (version < kCupti12_0) return version == 0 ? "" : "11 or older";
  constexpr const char* kReleases[] = {"11.8 to 12.1", "12.0", "12.2", "12.3", "12.4", "12.5", "12.6", "12.7", "12.8"};
  return version < kCupti12_9 ? kReleases[version - kCupti12_0] : "12.9";
}

void watch_calls(const Vendor& vendor, Call meaning) {
  // An older CUPTI refuses the ids of calls that it does not know, which is harmless.
#define GPUPROF_WATCH(function, id, what) \
  if (meaning == Call::what) vendor.cuptiEnableCallback(1, vendor.subscriber, kDriverDomain, id);
  GPUPROF_DRIVER_CALLS(GPUPROF_WATCH)
  if (vendor.version >= kCupti13_0) {
    GPUPROF_DRIVER_CALLS_SINCE_13(GPUPROF_WATCH)
  }
}

Call meaning_of(CallbackId id) {
#define GPUPROF_CASE(function, number, what) \
  case number:                               \
    return Call::what;
  switch (id) {
    GPUPROF_DRIVER_CALLS(GPUPROF_CASE)  // NOLINT(bugprone-branch-clone)
    GPUPROF_DRIVER_CALLS_SINCE_13(GPUPROF_CASE)
    default:
      return Call::kIgnored;
  }
}

}  // namespace gpuprof::cuda
