// Compiles only if native/probes/gpu_api.h agrees with the vendors' headers on the include path.
#include <type_traits>

#include "probes/gpu_api.h"

#ifdef WITH_CUDA
#include <cuda.h>
#endif
#ifdef __HIP_PLATFORM_AMD__
#define __HIP_DISABLE_CPP_FUNCTIONS__  // NOLINT(bugprone-reserved-identifier): they overload those that we call.
#include <hip/hip_runtime_api.h>
#endif

using namespace gpuprof::probes;

// The size of a parameter and, if it points at something that the callee fills in, of that.
template <class Ours, class Theirs>
constexpr bool kPassedAlike = [] {
  using OurTarget = std::remove_pointer_t<Ours>;
  using TheirTarget = std::remove_pointer_t<Theirs>;
  if constexpr (std::is_pointer_v<Ours> && std::is_pointer_v<Theirs> && !std::is_void_v<OurTarget> &&
                !std::is_void_v<TheirTarget>) {
    return sizeof(OurTarget) == sizeof(TheirTarget);  // NOLINT(bugprone-sizeof-expression)
  } else {
    return sizeof(Ours) == sizeof(Theirs);  // NOLINT(bugprone-sizeof-expression)
  }
}();

template <class Ours, class Theirs>
struct Alike;
template <class... Ours, class Status, class... Theirs>
struct Alike<Result(Ours...), Status(Theirs...)>
    : std::bool_constant<sizeof(Status) == sizeof(Result) && (kPassedAlike<Ours, Theirs> && ...)> {};

#define FUNCTION(theirs, parameters) static_assert(Alike<Result parameters, decltype(theirs)>::value);
#define SAME(ours, theirs) static_assert(static_cast<long>(ours) == static_cast<long>(theirs))

#ifdef WITH_CUDA
#define CUDA_FUNCTION(ours, cuda, hip, parameters) FUNCTION(cuda, parameters)
GPUPROF_GPU_FUNCTIONS(CUDA_FUNCTION)
GPUPROF_CUDA_ONLY_FUNCTIONS(FUNCTION)
SAME(kSuccess, CUDA_SUCCESS);
SAME(kInvalidContext, CUDA_ERROR_INVALID_CONTEXT);
SAME(kNotReady, CUDA_ERROR_NOT_READY);
SAME(kCaptureRelaxed, CU_STREAM_CAPTURE_MODE_RELAXED);
SAME(kStreamNonBlocking, CU_STREAM_NON_BLOCKING);
SAME(kBufferId, CU_POINTER_ATTRIBUTE_BUFFER_ID);
#endif

#ifdef __HIP_PLATFORM_AMD__
#define HIP_FUNCTION(ours, cuda, hip, parameters) FUNCTION(hip, parameters)
GPUPROF_GPU_FUNCTIONS(HIP_FUNCTION)
GPUPROF_HIP_ONLY_FUNCTIONS(FUNCTION)
SAME(kSuccess, hipSuccess);
SAME(kInvalidContext, hipErrorInvalidContext);
SAME(kNotReady, hipErrorNotReady);
SAME(kCaptureRelaxed, hipStreamCaptureModeRelaxed);
SAME(kStreamNonBlocking, hipStreamNonBlocking);
SAME(kBufferId, HIP_POINTER_ATTRIBUTE_BUFFER_ID);
SAME(kHipWallClockRate, hipDeviceAttributeWallClockRate);
#endif
