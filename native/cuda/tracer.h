#pragma once

#include "core/probe_reader.h"
#include "core/session.h"
#include "cuda/cupti/trace_window.h"
#include "cuda/intercept/event_reader.h"
#include "cuda/intercept/interception.h"
#include "cuda/intercept/replays.h"
#include "cuda/intercept/transfers.h"
#include "host/sampler.h"

namespace gpuprof::cuda {

// Feeds a session from intercepted driver calls and CUDA events, and from CUPTI in full mode and in trace windows.
// There is one, and it is never destroyed.
class Tracer {
 public:
  explicit Tracer(void* driver);

  // If it cannot watch, the segment says why.
  void start();
  // Takes the last reading, within a bounded time.
  void finish();
  // For when a driver starts after the first.
  void note_driver(void* driver) { has_second_driver_ = has_second_driver_ || driver != driver_library_; }

  bool watching() const { return watching_calls_.load(std::memory_order_acquire); }
  Watching& shared() { return watching_; }
  EventReader& reader() { return reader_; }
  Timer& timer() { return timer_; }

  // Stops CUPTI, if it could crash at this call.
  template <class What>
  void prepare_for(const What& call) {
    if (!timer_.must_stop_for(call)) return;
    timer_worker_.wake();
    timer_.await_stop();
  }

 private:
  std::string attach();
  void watch_host();
  void tick_timer(bool last);
  bool estimates() const { return can_estimate_ && watching_.traced != kAllTraced; }
  std::string impairment() const;
  std::string impairment_of_estimates() const;
  void describe(gpuprof_header& header) const;

  void* const driver_library_;
  const bool full_;
  Session session_{GPUPROF_BACKEND_CUDA};
  Watching watching_{session_.profile()};
  Interception interception_;
  EventReader reader_{watching_};
  host::Sampler sampler_{watching_.threads, watching_.python, watching_.stack_counts, session_.profile().idle()};
  Timer timer_;
  TraceWindow window_{session_, timer_};
  Worker timer_worker_;
  std::atomic<bool> watching_calls_{false};
  std::atomic<bool> has_second_driver_{false};

  // Set by start.
  std::string unavailable_;
  std::string no_hooks_;
  std::string no_cupti_;
  std::string no_stacks_;
  bool can_estimate_ = false;
  bool samples_host_ = false;
  gpuprof_graph_mode graph_mode_ = GPUPROF_GRAPH_AUTO;

};

class ChangeWatch {
 public:
  ChangeWatch(Tracer& tracer, const Change& change) : tracer_(tracer), build_{change} {}

  void before() {
    Watching& watching = tracer_.shared();
    watching.driver.cuCtxGetCurrent(&build_.context);
    watching.note_context(build_.context);
    guarded([&] { watching.graphs.read(build_); });
    tracer_.prepare_for(build_);
    under_way_.emplace(watching.barrier);
    watching.graphs.begin_build(build_);
  }
  void after(Result result) { tracer_.shared().graphs.end_build(build_, result); }

 private:
  Tracer& tracer_;
  GraphWatch::Build build_;
  std::optional<CallBarrier::Call> under_way_;
};

// Acts before a call, and needs nothing after it.
template <class Action>
struct Beforehand {
  Action before;
  void after(Result /*result*/) {}
};
template <class Action>
Beforehand(Action) -> Beforehand<Action>;

inline KernelWatch watch_of(Tracer& tracer, const KernelLaunch& launch, bool per_thread) {
  return {tracer.shared(), launch, per_thread};
}
inline DeviceLaunchesWatch watch_of(Tracer& tracer, const DeviceLaunches& launches, bool /*per_thread*/) {
  return {tracer.shared(), launches};
}
inline ReplayWatch watch_of(Tracer& tracer, const Replay& replay, bool per_thread) {
  return {tracer.shared(), replay, per_thread};
}
inline ChangeWatch watch_of(Tracer& tracer, const Change& change, bool /*per_thread*/) { return {tracer, change}; }
inline auto watch_of(Tracer& tracer, const ConditionalNode& node, bool /*per_thread*/) {
  return Beforehand{[&tracer, node] { tracer.prepare_for(node); }};
}
inline auto watch_of(Tracer& tracer, const StreamEnd& end, bool /*per_thread*/) {
  return Beforehand{[&watching = tracer.shared(), end] {
    const std::lock_guard<std::mutex> lock(watching.ending_streams);
    watching.streams.destroyed(end.stream);
    watching.fast_paths.forget();
  }};
}
inline WaitWatch watch_of(Tracer& tracer, const Wait& wait, bool per_thread) {
  return {tracer.shared(), wait, per_thread};
}
inline HoldWatch watch_of(Tracer& tracer, const Hold& hold, bool per_thread) {
  return {tracer.shared(), hold.stream, per_thread};
}
template <class What>
TransferWatch<What> watch_of(Tracer& tracer, const Transfer<What>& transfer, bool per_thread) {
  return {tracer.shared(), transfer, per_thread};
}
// A context that is made in another way gets the padding at its first launch or copy.
inline auto watch_of(Tracer& tracer, const ContextStart& start, bool /*per_thread*/) {
  struct Watch {
    Watching& watching;
    ContextStart start;
    void before() {}
    void after(Result result) {
      if (result != kSuccess) return;
      watching.note_context(*start.context);
      watching.padding.load_into(*start.context);
    }
  };
  return Watch{tracer.shared(), start};
}
inline auto watch_of(Tracer& tracer, const ContextEnd& end, bool /*per_thread*/) {
  struct Watch {
    Tracer& tracer;
    ContextEnd end;
    void before() {
      probe_reader::on_context_end(true);
      tracer.reader().leave_contexts(end);
    }
    void after(Result /*result*/) { probe_reader::on_context_end(false); }
  };
  return Watch{tracer, end};
}
inline auto watch_of(Tracer& tracer, const Free& /*free*/, bool /*per_thread*/) {
  return Beforehand{[&tracer] { tracer.shared().device_memory.forget(); }};
}
inline auto watch_of(Tracer& /*tracer*/, const SlowCall& /*call*/, bool /*per_thread*/) {
  return Beforehand{[] {}};
}
inline auto watch_of(Tracer& tracer, const Unload& /*unload*/, bool /*per_thread*/) {
  return Beforehand{[&tracer] { tracer.shared().forget_functions(); }};
}

}  // namespace gpuprof::cuda
