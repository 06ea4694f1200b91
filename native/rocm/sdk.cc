#include "rocm/sdk.h"

#include <string_view>

#include "core/text.h"

namespace gpuprof::rocm {
namespace {

// The SDK keeps 16 bytes of bookkeeping for each byte of a buffer, and clears them at every flush.
constexpr size_t kBufferBytes = size_t{128} * 1024;
constexpr Operation kMaxOperations = 4096;

bool is_known(uint32_t version) {
  return (version >= version_of(0, 4) && version < version_of(0, 7)) ||
         (version >= version_of(1, 0) && version < version_of(1, 5));
}

// Calls go by name, so their numbers need not be declared. A _spt call is for the per-thread default stream.
Call meaning_by_name(std::string_view name, bool traces_kernels) {
  name = name.substr(0, name.find("_spt"));
  if (name == "hipDeviceSynchronize" || name == "hipCtxSynchronize") return Call::kWaitDevice;
  if (name == "hipStreamSynchronize") return Call::kWaitStream;
  if (name == "hipEventSynchronize") return Call::kWaitEvent;
  if (name == "hipStreamWaitEvent") return Call::kStreamWaitsEvent;
  if (name == "hipEventRecord" || name == "hipEventRecordWithFlags") return Call::kRecordEvent;
  if (name == "hipGraphLaunch" && traces_kernels) return Call::kLaunchGraph;
  return name.rfind("hipMemcpy", 0) == 0 ? Call::kCopy : Call::kIgnored;
}

template <class Query, class... Subject>
std::string_view name_from(Query query, Subject... subject) {
  const char* name = nullptr;
  uint64_t length = 0;
  return query(subject..., &name, &length) == kSuccess && name != nullptr ? name : "";
}

}  // namespace

Sdk::Sdk(const void* caller, uint32_t sdk_version)
    : version(sdk_version), traces_kernels(variable("GPUPROF_ROCM_KERNEL_TRACE") == "all") {
  problem = bind(caller);
}

std::string Sdk::release() const {
  return std::to_string(version / 10000) + "." + std::to_string(version / 100 % 100) + "." +
         std::to_string(version % 100);
}

// A process can hold two copies, a wheel's and the system's, and only the one that called us is running.
std::string Sdk::bind(const void* caller) {
  Dl_info found{};
  if (dladdr(caller, &found) != 0 && found.dli_fname != nullptr) path = found.dli_fname;
  if (!is_known(version)) {
    return "rocprofiler-sdk " + release() + " is not one that this gpuprof knows (0.4 to 0.6, and 1.0 to 1.4)";
  }
  Binder binder{path.empty() ? nullptr : dlopen(path.c_str(), RTLD_LAZY | RTLD_NOLOAD)};
  if (binder.library == nullptr) return "the copy of rocprofiler-sdk that loaded gpuprof cannot be told";
  GPUPROF_ROCM_FUNCTIONS(GPUPROF_BIND)
  return binder.missing == nullptr ? "" : path + " lacks " + binder.missing;
}

// The SDK has renumbered kinds within a major version.
std::string Sdk::check_kinds() const {
  const bool as_declared = name_from(rocprofiler_query_buffer_tracing_kind_name, kCopies) == "MEMORY_COPY" &&
                           name_from(rocprofiler_query_buffer_tracing_kind_name, kKernels) == "KERNEL_DISPATCH" &&
                           name_from(rocprofiler_query_callback_tracing_kind_name, kHipCalls) == "HIP_RUNTIME_API" &&
                           name_from(rocprofiler_query_callback_tracing_kind_name, kCodeObjects) == "CODE_OBJECT";
  return as_declared ? "" : "rocprofiler-sdk " + release() + " numbers its kinds of record in an unknown way";
}

std::vector<Operation> Sdk::find_calls() {
  calls_.resize(kMaxOperations);
  const OperationCallback note = [](CallbackKind kind, Operation operation, void* self) {
    Sdk& sdk = *static_cast<Sdk*>(self);
    if (operation >= 0 && operation < kMaxOperations) {
      const auto name = name_from(sdk.rocprofiler_query_callback_tracing_kind_operation_name, kind, operation);
      sdk.calls_[static_cast<size_t>(operation)] = meaning_by_name(name, sdk.traces_kernels);
    }
    return 0;
  };
  rocprofiler_iterate_callback_tracing_kind_operations(kHipCalls, note, this);
  std::vector<Operation> watched;
  for (Operation operation = 0; operation < kMaxOperations; operation++) {
    if (meaning_of(operation) != Call::kIgnored) watched.push_back(operation);
  }
  return watched;
}

void Sdk::subscribe(const EntryPoints& entry_points) {
  if (problem = check_kinds(); !problem.empty()) return;
  const std::vector<Operation> calls = find_calls();
  // An empty list would ask for every call.
  if (calls.empty()) {
    problem = "rocprofiler-sdk " + release() + " names none of HIP's calls that wait";
  } else if (const Result result = start_services(entry_points, calls); result != kSuccess) {
    problem = "rocprofiler-sdk " + release() + " refuses to trace, with status " + std::to_string(result);
  }
}

Result Sdk::start_services(const EntryPoints& entry_points, const std::vector<Operation>& calls) {
  void* const callback = version < version_of(1, 0) ? reinterpret_cast<void*>(entry_points.on_callback0)
                                                    : reinterpret_cast<void*>(entry_points.on_callback1);
  const auto watch = [&](CallbackKind kind, const Operation* operations, size_t count) {
    return rocprofiler_configure_callback_tracing_service(context, kind, operations, count, callback, nullptr);
  };
  const auto record = [&](RecordKind kind) {
    return rocprofiler_configure_buffer_tracing_service(context, kind, nullptr, 0, buffer);
  };

  Result result = rocprofiler_create_context(&context);
  // Under the policy that discards, the SDK makes only one of its two halves, and loses the other's records uncounted.
  if (result == kSuccess) {
    result = rocprofiler_create_buffer(context, kBufferBytes, kBufferBytes / 2, kLossless, entry_points.on_records,
                                       nullptr, &buffer);
  }
  if (result == kSuccess) result = watch(kHipCalls, calls.data(), calls.size());
  if (result == kSuccess) result = record(kCopies);
  // Asking for kernels is what makes the SDK stand between the workload and its queues.
  if (result == kSuccess && traces_kernels) result = watch(kCodeObjects, &kKernelSymbol, 1);
  if (result == kSuccess && traces_kernels) result = record(kKernels);
  if (result == kSuccess) {
    result = rocprofiler_at_intercept_table_registration(entry_points.on_gpu_start, kHsaTable, nullptr);
  }
  return result == kSuccess ? rocprofiler_start_context(context) : result;
}

}  // namespace gpuprof::rocm
