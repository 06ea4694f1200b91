// The functions that this library exports in the driver's name.
#include "light/hooks.h"

#include <dlfcn.h>

#include <algorithm>
#include <cstring>

#include "core/attached.h"
#include "cuda/cupti_leak.h"
#include "light/tracer.h"

namespace gpuprof::light {
namespace {

using cuda::Call;

// The loader's error is left as the workload had it only when the symbol exists, so a missing one clears ours.
__attribute__((noinline)) void* real_symbol(const char* symbol) {
  void* address = nullptr;
  guarded([&] {
    address = dlsym(real_driver(), symbol);
    if (address == nullptr) dlerror();
  });
  return address;
}

// Threads that race here each look the symbol up. Waiting at a guarded static could change errno, and would
// deadlock in a library's constructor, which holds the loader's lock that the other thread's look-up needs.
template <class Function>
Function real_function(std::atomic<Function>& known, const char* symbol) {
  if (known == nullptr) known = reinterpret_cast<Function>(real_symbol(symbol));
  return known;
}

template <class What, class Pass>
__attribute__((noinline)) Result watch_call(Tracer& tracer, What what, bool per_thread, Pass pass) {
  if (!tracer.watching() || cuda::OwnCalls::active()) return pass();
  auto watch = watch_of(tracer, what, per_thread);
  guarded([&] { watch.before(); });
  Result result = pass();
  if constexpr (std::is_same_v<What, Replay>) {
    if (watch.falls_back(result)) result = pass();
  }
  guarded([&] { watch.after(result); });
  return result;
}

template <class What>
constexpr bool kHasShortcut =
    std::is_same_v<What, KernelLaunch> || std::is_same_v<What, Replay> || std::is_same_v<What, Wait>;
template <class What>
constexpr bool kHasShortcut<Transfer<What>> = true;

template <class Launch, class = decltype(Shortcut::key_of(std::declval<Launch>(), false, Trail{}))>
bool take_shortcut(Watching& /*watching*/, const Launch& launch, bool per_thread, Trail& trail) {
  return trail.shortcut->begin(Shortcut::key_of(launch, per_thread, trail), trail);
}

template <class What, class Pass>
Result intercept(What what, bool per_thread, Pass pass) {
  Tracer* tracer = Attached<Tracer>::get();
  if (tracer == nullptr) return pass();
  if constexpr (std::is_same_v<What, KernelLaunch>) cuda::CuptiLeak::on_eager_launch();
  if constexpr (kHasShortcut<What>) {
    Trail& trail = Trail::of_thread();
    trail.next_draw();
    if (Shortcut* shortcut = trail.shortcut;
        shortcut != nullptr && take_shortcut(tracer->shared(), what, per_thread, trail)) {
      const Result result = pass();
      shortcut->end(result);
      return result;
    }
  }
  return watch_call(*tracer, what, per_thread, pass);
}

}  // namespace

#define GPUPROF_EXPORT extern "C" __attribute__((visibility("default")))

// NOLINTBEGIN(bugprone-macro-parentheses,bugprone-easily-swappable-parameters)
#define GPUPROF_DEFINE(symbol, per_thread, parameters, arguments, ...)                                       \
  GPUPROF_EXPORT Result symbol parameters {                                                                  \
    static std::atomic<Result(*) parameters> known{nullptr};                                                 \
    const auto real = real_function(known, #symbol);                                                         \
    return real == nullptr ? kNotFound : intercept(__VA_ARGS__, per_thread, [&] { return real arguments; }); \
  }
#define GPUPROF_DEFINE_ONE(name, suffix, version, ...) GPUPROF_DEFINE(name##suffix, false, __VA_ARGS__)
#define GPUPROF_DEFINE_BOTH(name, suffix, per_thread_suffix, version, ...) \
  GPUPROF_DEFINE(name##suffix, false, __VA_ARGS__)                         \
  GPUPROF_DEFINE(name##suffix##per_thread_suffix, true, __VA_ARGS__)
GPUPROF_HOOKS(GPUPROF_DEFINE_ONE, GPUPROF_DEFINE_BOTH)
// NOLINTEND(bugprone-macro-parentheses,bugprone-easily-swappable-parameters)

GPUPROF_EXPORT Result cuInit(uint32_t flags) {
  static std::atomic<decltype(&cuInit)> known{nullptr};
  const auto real = real_function(known, "cuInit");
  const Result result = real == nullptr ? kNotFound : real(flags);
  if (result == kSuccess) Attached<Tracer>::start([] { return new Tracer; });
  return result;
}

GPUPROF_EXPORT Result cuGetProcAddress(const char* name, void** function, int version, uint64_t flags);
GPUPROF_EXPORT Result cuGetProcAddress_v2(const char* name, void** function, int version, uint64_t flags,
                                          uint32_t* status);

// Tells the injected library, and an inner gpuprof, that this is not the real driver.
GPUPROF_EXPORT void gpuprof_light_mode() {}

namespace {

constexpr int kFirstWithPerThreadStreams = 7000;
// Older variants, with 32-bit addresses, are not intercepted: no context of a 64-bit process takes them.
constexpr int kFirstWithWideAddresses = 3020;

struct Hook {
  const char* name;
  int version;
  uint64_t variant;
  void* ours;
};

#define GPUPROF_LIST_ONE(name, suffix, version, ...) \
  {#name, version, kLegacyStreamVariant, reinterpret_cast<void*>(name##suffix)},
#define GPUPROF_LIST_BOTH(name, suffix, per_thread_suffix, version, ...)                        \
  GPUPROF_LIST_ONE(name, suffix, version){#name, std::max(version, kFirstWithPerThreadStreams), \
                                          kPerThreadStreamVariant,                              \
                                          reinterpret_cast<void*>(name##suffix##per_thread_suffix)},

// clang-format off
const Hook kHooks[] = {
    GPUPROF_HOOKS(GPUPROF_LIST_ONE, GPUPROF_LIST_BOTH)
    GPUPROF_LIST_ONE(cuInit, , 2000)
    GPUPROF_LIST_ONE(cuGetProcAddress, , 11030)
    GPUPROF_LIST_ONE(cuGetProcAddress, _v2, 12000)
};
// clang-format on

using GetProcAddress = Result (*)(const char*, void**, int, uint64_t);

GetProcAddress real_get_proc_address() {
  static std::atomic<GetProcAddress> known{nullptr};
  return real_function(known, "cuGetProcAddress");
}

// A name has variants with other signatures, and a newer driver may add one. So ours is put in
// only for the very function that the driver gives at the version for which ours was written.
void put_hook_in(const char* name, void** function, int version) {
  if (name == nullptr || function == nullptr || *function == nullptr || real_get_proc_address() == nullptr) return;
  const char* unmatched = nullptr;
  for (const Hook& hook : kHooks) {
    if (strcmp(hook.name, name) != 0) continue;
    void* theirs = nullptr;
    if (real_get_proc_address()(name, &theirs, hook.version, hook.variant) == kSuccess && theirs == *function) {
      *function = hook.ours;
      return;
    }
    unmatched = hook.name;
  }
  if (unmatched != nullptr && version >= kFirstWithWideAddresses) Tracer::note_unknown_variant(unmatched);
}

}  // namespace

Result cuGetProcAddress(const char* name, void** function, int version, uint64_t flags) {
  if (real_get_proc_address() == nullptr) return kNotFound;
  const Result result = real_get_proc_address()(name, function, version, flags);
  if (result == kSuccess) put_hook_in(name, function, version);
  return result;
}

Result cuGetProcAddress_v2(const char* name, void** function, int version, uint64_t flags, uint32_t* status) {
  static std::atomic<decltype(&cuGetProcAddress_v2)> known{nullptr};
  const auto real = real_function(known, "cuGetProcAddress_v2");
  if (real == nullptr) return kNotFound;
  const Result result = real(name, function, version, flags, status);
  if (result == kSuccess) put_hook_in(name, function, version);
  return result;
}

}  // namespace gpuprof::light
