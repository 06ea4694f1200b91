#pragma once

#include <string>
#include <vector>

#include "core/binder.h"
#include "rocm/api.h"

namespace gpuprof::rocm {

// What a HIP call means to the profile.
enum class Call : uint8_t {
  kIgnored,
  kWaitDevice,
  kWaitStream,
  kWaitEvent,
  kStreamWaitsEvent,
  kCopy,
  kRecordEvent,
  kLaunchGraph,
};

// The copy of rocprofiler-sdk that loaded us, and what we have asked of it. The SDK starts when HIP's library is
// loaded, which can be long before a fork whose child is the one to use the GPU. So this holds no thread and no
// lock, and does not change after subscribe.
class Sdk {
 public:
  struct EntryPoints {
    TableCallback on_gpu_start;
    Callback<CallbackRecord0> on_callback0;
    Callback<CallbackRecord1> on_callback1;
    BufferCallback on_records;
  };

  // `caller` is an address in the SDK.
  Sdk(const void* caller, uint32_t sdk_version);

  // The SDK takes subscriptions only while it initialises its tools.
  void subscribe(const EntryPoints& entry_points);

  Call meaning_of(Operation operation) const {
    return static_cast<size_t>(operation) < calls_.size() ? calls_[static_cast<size_t>(operation)] : Call::kIgnored;
  }
  std::string release() const;

  GPUPROF_ROCM_FUNCTIONS(GPUPROF_POINTER)

  const uint32_t version;
  const bool traces_kernels;
  std::string path;
  // Why it cannot be used; empty if it can.
  std::string problem;
  Handle context{};
  Handle buffer{};

 private:
  std::string bind(const void* caller);
  std::string check_kinds() const;
  std::vector<Operation> find_calls();
  Result start_services(const EntryPoints& entry_points, const std::vector<Operation>& calls);

  std::vector<Call> calls_;
};

}  // namespace gpuprof::rocm
