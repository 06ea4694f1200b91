// librocprofiler-register, which HIP links and which loads the SDK when a tool is asked for.
#include <dlfcn.h>

#include <cstdio>

#include "standin/gpus.h"
#include "standin/rocm/runtime.h"

STANDIN_EXPORT standin::rocm::Runtime* standin_rocm_register() {
  const char* tools = getenv("ROCP_TOOL_LIBRARIES");
  if (tools == nullptr || *tools == '\0') return nullptr;
  Dl_info self{};
  dladdr(reinterpret_cast<void*>(&standin_rocm_register), &self);
  const std::string own = self.dli_fname;
  const char* named = getenv("ROCPROFILER_REGISTER_LIBRARY");
  const std::string path = named != nullptr ? named : own.substr(0, own.rfind('/')) + "/librocprofiler-sdk.so";
  void* sdk = dlopen(path.c_str(), RTLD_GLOBAL | RTLD_LAZY);
  if (sdk == nullptr) {
    fprintf(stderr, "stand-in rocprofiler-register: fatal: %s\n", dlerror());
    abort();
  }
  return reinterpret_cast<standin::rocm::GetRuntime>(dlsym(sdk, "standin_rocm_runtime"))();
}
