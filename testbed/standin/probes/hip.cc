// A HIP runtime that has only what reading device probes needs.
#include "standin/probes/memory.h"

namespace standin::probes {
namespace {

thread_local uint32_t capture_mode = 0;
thread_local Result last_error = kSuccess;

Memory& memory() {
  static Memory& only = *new Memory([] { return capture_mode; });
  return only;
}

}  // namespace

STANDIN_EXPORT void standinAct(const char* action, int device) {
  if (last_error != kSuccess) crash("the workload finds an error that is not its own");
  memory().act(action, device);
}

STANDIN_EXPORT Result hipRuntimeGetVersion(int* version) {
  const char* given = getenv("STANDIN_HIP_VERSION");
  *version = given != nullptr ? static_cast<int>(strtol(given, nullptr, 10)) : 60443484;
  return kSuccess;
}

STANDIN_EXPORT Result hipGetLastError() { return std::exchange(last_error, kSuccess); }
STANDIN_EXPORT Result hipSetDevice(int device) { return current = device, kSuccess; }
STANDIN_EXPORT Result hipGetDevice(int* device) { return *device = std::max(current, 0), kSuccess; }
STANDIN_EXPORT Result hipThreadExchangeStreamCaptureMode(uint32_t* mode) {
  return std::swap(capture_mode, *mode), kSuccess;
}

STANDIN_EXPORT Result hipDeviceGetUuid(Uuid* uuid, int device) {
  char digits[sizeof *uuid + 1];
  snprintf(digits, sizeof digits, "57a4d100%08x", static_cast<unsigned>(device));
  memcpy(uuid, digits, sizeof *uuid);
  return kSuccess;
}

STANDIN_EXPORT Result hipDeviceGetAttribute(int* kilohertz, uint32_t which, int /*device*/) {
  *kilohertz = 25000;
  return which == kHipWallClockRate ? kSuccess : kInvalidValue;
}

STANDIN_EXPORT Result hipMalloc(void** made, size_t bytes) { return memory().allocate(made, bytes); }
STANDIN_EXPORT Result hipHostMalloc(void** made, size_t bytes, uint32_t /*flags*/) {
  return memory().allocate(made, bytes);
}
STANDIN_EXPORT Result hipStreamCreateWithFlags(Handle* stream, uint32_t flags) {
  return memory().create_stream(stream, flags);
}
STANDIN_EXPORT Result hipStreamQuery(Handle /*stream*/) { return memory().query(); }

STANDIN_EXPORT Result hipMemcpyHtoDAsync(uint64_t* to, uint64_t* from, size_t bytes, Handle /*stream*/) {
  return memory().copy(to, from, bytes);
}

STANDIN_EXPORT Result hipMemcpyDtoHAsync(uint64_t* to, uint64_t* from, size_t bytes, Handle /*stream*/) {
  return memory().copy(to, from, bytes);
}

STANDIN_EXPORT Result hipPointerGetAttribute(uint32_t* id, uint32_t which, void* pointer) {
  const Result result = memory().attribute(id, which, pointer);
  if (result != kSuccess) last_error = result;
  return result;
}

}  // namespace standin::probes
