// The functions that the driver and CUPTI call.
#include "core/attached.h"
#include "cuda/buffer_callbacks.h"
#include "cuda/tracer.h"

namespace gpuprof::cuda {
namespace {

void on_call(void* /*user*/, uint32_t domain, CallbackId id, const void* data) {
  if (domain != kDriverDomain) return;
  Attached<Tracer>::with([&](Tracer& tracer) { tracer.on_call(id, *static_cast<const CallbackData*>(data)); });
}

// Stands for light mode in a process that has loaded the driver past its interception.
class Bypassed {
 public:
  void start() {
    session_.start([](gpuprof_header& header) {
      header.trace_mode = GPUPROF_TRACE_LIGHT;
      Session::set_state(header, true,
                         "the driver was loaded past light mode's interception, by a full path, an RPATH or another "
                         "LD_LIBRARY_PATH; use --trace full");
    });
  }
  void finish() { session_.finish(); }

 private:
  Session session_{GPUPROF_BACKEND_CUDA};
};

bool is_intercepted() {
  void* driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
  const bool intercepted = driver != nullptr && dlsym(driver, "gpuprof_light_mode") != nullptr;
  dlerror();
  return intercepted;
}

}  // namespace
}  // namespace gpuprof::cuda

// The driver calls this from cuInit. It reports success whatever happens, so that CUDA starts.
extern "C" __attribute__((visibility("default"))) int InitializeInjection() {
  using namespace gpuprof;
  using namespace gpuprof::cuda;
  if (variable("GPUPROF_CUDA_TRACE") != "light") {
    Attached<Tracer>::start([] { return new Tracer({on_call, lend_buffer<Tracer>, take_buffer<Tracer>}); });
  } else if (!is_intercepted()) {
    Attached<Bypassed>::start([] { return new Bypassed; });
  }
  return 1;
}
