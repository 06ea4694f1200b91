// How a library lives inside the workload. Nothing here lets an exception out, changes errno,
// is a cancellation point, or does anything in a forked child, where our threads and locks are gone.
#pragma once

#include <dlfcn.h>
#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdlib>

#include "core/session.h"
#include "core/text.h"

namespace gpuprof {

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

// The process's one tracer, which has start() and finish() and is never destroyed.
template <class Tracer>
class Attached {
 public:
  // Does nothing the second time, or in a process that is not to be profiled.
  template <class Make>
  static void start(Make make) {
    guarded([&] {
      static std::atomic<bool> started{false};
      if (started.load() || Session::directory().empty() || started.exchange(true)) return;
      freeze_variables();
      owner_ = getpid();
      tracer_ = make();
      pthread_atfork(nullptr, nullptr, [] { tracer_ = nullptr; });
      get()->start();
      atexit(finish);
      dlerror();  // Our failed look-ups are not the workload's.
    });
  }

  static Tracer* get() { return tracer_.load(std::memory_order_acquire); }

  template <class Action>
  static void with(Action action) {
    if (Tracer* tracer = get()) guarded([&] { action(*tracer); });
  }

 private:
  static void finish() {
    // A raw clone runs no fork handler.
    if (getpid() == owner_) with([](Tracer& tracer) { tracer.finish(); });
  }

  static inline std::atomic<Tracer*> tracer_{nullptr};
  static inline pid_t owner_ = 0;
};

}  // namespace gpuprof
