// The functions that the driver, CUPTI and libc call. None lets an exception out,
// changes errno, is a cancellation point, or does anything in a forked child, where our
// threads and locks are gone.
#include <dlfcn.h>
#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdlib>

#include "cuda/tracer.h"

namespace gpuprof::cuda {
namespace {

std::atomic<Tracer*> tracer{nullptr};
pid_t owner = 0;

template <class Action>
void guarded(Action action) {
  const int saved = errno;
  int cancel_state = 0;
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
  try {
    action();
  } catch (const std::exception&) {
    // Only allocation throws. The workload goes on without this piece of data.
  }
  pthread_setcancelstate(cancel_state, &cancel_state);
  errno = saved;
}

template <class Action>
void with_tracer(Action action) {
  if (Tracer* current = tracer.load(std::memory_order_acquire)) guarded([&] { action(*current); });
}

void on_call(void* /*user*/, uint32_t domain, CallbackId id, const void* data) {
  if (domain == kDriverDomain) with_tracer([&](Tracer& t) { t.on_call(id, *static_cast<const CallbackData*>(data)); });
}

void on_buffer_request(uint8_t** buffer, size_t* size, size_t* max_records) {
  Buffers::Buffer lent;
  with_tracer([&](Tracer& t) { lent = t.on_buffer_request(); });
  *buffer = lent.data;
  *size = lent.size;
  *max_records = 0;
}

void on_buffer_complete(Handle /*context*/, uint32_t /*stream*/, uint8_t* buffer, size_t /*size*/, size_t used) {
  with_tracer([&](Tracer& t) { t.on_buffer_complete(buffer, used); });
}

void on_process_exit() {
  // A raw clone runs no fork handler.
  if (getpid() == owner) with_tracer([](Tracer& t) { t.finish(); });
}

void start() {
  static std::atomic<bool> started{false};
  if (Session::directory().empty() || started.exchange(true)) return;
  owner = getpid();
  tracer = new Tracer({on_call, on_buffer_request, on_buffer_complete});
  pthread_atfork(nullptr, nullptr, [] { tracer = nullptr; });
  tracer.load()->start();
  atexit(on_process_exit);
  dlerror();  // Our failed look-ups are not the workload's.
}

}  // namespace
}  // namespace gpuprof::cuda

// The driver calls this from cuInit. It reports success whatever happens, so that CUDA starts.
extern "C" __attribute__((visibility("default"))) int InitializeInjection() {
  gpuprof::cuda::guarded(gpuprof::cuda::start);
  return 1;
}
