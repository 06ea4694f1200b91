// Starting the driver, and what it says of its devices.
#include <dlfcn.h>
#include <pthread.h>

#include <cstdio>
#include <cstring>
#include <mutex>

#include "standin/driver/internal.h"
#include "standin/gpus.h"

namespace standin::driver {
namespace {

std::atomic<bool> started{false};
std::atomic<bool> forked{false};
std::array<uint32_t, kMaxGpus> gpu_of_ordinal;
uint32_t ordinals = 0;

// As in the real driver, the list ends at the first entry that names no GPU.
void find_visible_gpus() {
  const char* list = getenv("CUDA_VISIBLE_DEVICES");
  while (ordinals < gpu_count()) {
    uint32_t index = ordinals;
    if (list != nullptr) {
      char* rest = nullptr;
      index = static_cast<uint32_t>(strtoul(list, &rest, 10));
      if (rest == list || index >= gpu_count()) return;
      list = *rest == ',' ? rest + 1 : rest;
    }
    gpu_of_ordinal[ordinals++] = index;
  }
}

// The real driver is as silent about a library that does not load.
void inject() {
  const char* path = getenv("CUDA_INJECTION64_PATH");
  void* library = path != nullptr && *path != '\0' ? dlopen(path, RTLD_NOW) : nullptr;
  if (library == nullptr) return;
  if (auto* initialize = reinterpret_cast<int (*)()>(dlsym(library, "InitializeInjection"))) initialize();
}

template <class Answer>
cuda::Result about_device(int ordinal, Answer answer) {
  if (!started) return kNotInitialized;
  if (static_cast<uint32_t>(ordinal) >= ordinals) return kInvalidValue;
  answer(gpu_of_ordinal[static_cast<size_t>(ordinal)]);
  return cuda::kSuccess;
}

}  // namespace

bool start() {
  static std::once_flag once;
  std::call_once(once, [] {
    pthread_atfork(nullptr, nullptr, [] { forked = true; });
    inject();
    find_visible_gpus();
    started = true;
  });
  return !forked;
}

bool has_started() { return started; }
uint32_t device_count() { return ordinals; }

STANDIN_EXPORT cuda::Result cuInit(unsigned /*flags*/) { return start() ? cuda::kSuccess : kNotInitialized; }

STANDIN_EXPORT cuda::Result cuDriverGetVersion(int* version) {
  *version = static_cast<int>(setting("STANDIN_CUDA_VERSION", kCudaVersion));
  return cuda::kSuccess;
}

STANDIN_EXPORT cuda::Result cuDeviceGetCount(int* count) {
  if (!started) return kNotInitialized;
  *count = static_cast<int>(ordinals);
  return cuda::kSuccess;
}

STANDIN_EXPORT cuda::Result cuDeviceGetUuid_v2(cuda::Uuid* uuid, int ordinal) {
  return about_device(ordinal, [&](uint32_t gpu) { memcpy(uuid, gpu_uuid(gpu).data(), sizeof *uuid); });
}

STANDIN_EXPORT cuda::Result cuDeviceGetAttribute(int* value, uint32_t attribute, int ordinal) {
  return attribute != cuda::kMultiprocessors ? kInvalidValue : about_device(ordinal, [&](uint32_t) { *value = 132; });
}

STANDIN_EXPORT cuda::Result cuDeviceGetName(char* name, int size, int ordinal) {
  sleep_until(now() + setting("STANDIN_DEVICE_NAME_MS", 0) * kMillisecond);
  return about_device(ordinal, [&](uint32_t) { snprintf(name, static_cast<size_t>(size), "%s", kGpuName); });
}

STANDIN_EXPORT cuda::Result cuDeviceGetPCIBusId(char* id, int size, int ordinal) {
  return about_device(ordinal,
                      [&](uint32_t gpu) { snprintf(id, static_cast<size_t>(size), "0000:%02X:00.0", gpu_bus(gpu)); });
}

}  // namespace standin::driver
