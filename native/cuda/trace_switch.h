#pragma once

#include <atomic>
#include <condition_variable>
#include <mutex>

#include "cuda/vendor.h"

namespace gpuprof::cuda {

// How one graph launch is traced.
enum class Tracing : uint8_t {
  kWhole,
  kNodes,
  // A graph that has been traced node by node keeps CUPTI's instrumentation, and stays
  // slower, until it is launched once with both graph and kernel tracing off.
  kNone,
};

// Switches CUPTI's process-wide kinds for the length of one graph launch: a window.
//
// A graph that is instantiated while whole-graph tracing is off crashes the process
// when it is replayed with it on. So no window opens while a graph is being built,
// and building one ends an open window. Other threads' launches wait for a window
// to close, so that each is traced one way. Every such wait has a limit, because a
// launch can itself be blocked on work that the waiting thread has yet to submit.
class TraceSwitch {
 public:
  explicit TraceSwitch(const Vendor& vendor) : vendor_(vendor) {}

  struct Launch {
    Tracing tracing;
    bool owns_window;
  };
  // The launch is traced whole if `wanted` cannot be had just now.
  Launch begin_launch(Tracing wanted);
  void end_launch(Launch launch);

  // Around any call that builds or changes an executable graph.
  void begin_build(bool instantiates);
  void end_build();

  // Around eager launches, while they are watched. Returns what end_eager is to be given.
  uint64_t begin_eager();
  void end_eager(uint64_t watch);

  // Eager launches are watched only on demand, since a callback on each has a cost.
  // Returns true once they have been watched for long enough to know of all in progress.
  bool watch_eager(uint64_t now);
  void stop_watching_if_unasked(uint64_t now);

  uint64_t eager_launches_seen() const { return eager_seen_.load(std::memory_order_relaxed); }
  // Eager launches that outwaited a window with kernel tracing off, and so left no record.
  uint64_t take_lost() { return lost_.exchange(0); }

 private:
  bool may_switch_to(Tracing wanted) const;
  bool open_window(Tracing wanted);
  Tracing kinds_in_open_window();
  void restore_kinds();
  bool wait_for_window(std::unique_lock<std::mutex>& lock, uint64_t limit_ns);
  bool wait_to_launch(std::unique_lock<std::mutex>& lock);

  const Vendor& vendor_;

  // Guards the fields below it, and is never held across a call into CUPTI.
  std::mutex mutex_;
  std::condition_variable window_closed_;
  Tracing window_ = Tracing::kWhole;
  bool window_outwaited_ = false;
  int launching_ = 0;
  int eager_launching_ = 0;
  uint64_t watch_ = 0;  // When the present watch of eager launches began; 0 if there is none.
  uint64_t watch_complete_at_ = 0;
  uint64_t watch_asked_ = 0;
  bool watch_changing_ = false;
  std::atomic<int> building_{0};

  // Held while kinds are switched, so that a switch cannot overtake a build. Taken before mutex_.
  std::mutex kinds_mutex_;
  Tracing kinds_ = Tracing::kWhole;

  std::atomic<uint64_t> eager_seen_{0};
  std::atomic<uint64_t> lost_{0};
};

}  // namespace gpuprof::cuda
