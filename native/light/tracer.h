#pragma once

#include "core/probe_reader.h"
#include "core/session.h"
#include "core/stall.h"
#include "light/lanes.h"
#include "light/replays.h"
#include "light/spell.h"
#include "light/transfers.h"

namespace gpuprof::light {

// Feeds a session from intercepted driver calls and CUDA events. There is one, and it is never destroyed.
class Tracer {
 public:
  Tracer();

  // If it cannot watch, the segment says why.
  void start();
  // Takes the last reading, within a bounded time.
  void finish();

  bool watching() const { return watching_calls_.load(std::memory_order_acquire); }
  Watching& shared() { return watching_; }

  cuda::Buffers::Buffer on_buffer_request() { return spell_.on_buffer_request(); }
  void on_buffer_complete(uint8_t* buffer, size_t used) { spell_.on_buffer_complete(buffer, used); }

  // Lets go of all that we keep in contexts that may be about to end.
  void leave_contexts(const ContextEnd& end);
  void forget_functions();

  // The driver gave out a newer form of a call than we know. It may be told before there is a tracer.
  static void note_unknown_variant(const char* name) { unknown_variant_ = name; }

 private:
  void tick(bool last);
  void tick_spell(bool last);
  void gather_shortcuts();
  void gather(const Shortcuts::Taken& taken);
  void allocate_samples();
  void settle(size_t index, bool everything);
  void describe(gpuprof_header& header) const;
  std::string impairment() const;

  static inline std::atomic<const char*> unknown_variant_{nullptr};

  Session session_{GPUPROF_BACKEND_CUDA};
  Watching watching_{session_.profile()};
  EventMarking marking_{watching_};
  Spell spell_;
  Worker reader_;
  Worker spell_worker_;
  std::string unavailable_;
  std::string shadowed_driver_;
  gpuprof_graph_mode graph_mode_ = GPUPROF_GRAPH_AUTO;
  double twin_share_ = 0;
  std::atomic<bool> watching_calls_{false};
  Stall reading_;
  Stall tracing_;
  std::atomic<bool> missed_work_{false};

  std::mutex settling_;  // Held across calls into the driver, so that no context ends under them.
  std::array<std::unique_ptr<Lanes>, Contexts::kMax> lanes_;
  std::array<std::vector<Work>, Contexts::kMax> taken_;  // From the logs, and not yet in the lanes.
  std::vector<Work> logged_;
  Lanes::Output output_;
  uint64_t readings_ = 0;
  uint64_t gathered_at_ = 0;
  bool devices_identified_ = false;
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
inline ChangeWatch watch_of(Tracer& tracer, const Change& change, bool /*per_thread*/) {
  return {tracer.shared(), change};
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
      tracer.leave_contexts(end);
    }
    void after(Result /*result*/) { probe_reader::on_context_end(false); }
  };
  return Watch{tracer, end};
}
inline auto watch_of(Tracer& tracer, const Free& /*free*/, bool /*per_thread*/) {
  return Beforehand{[&tracer] { tracer.shared().device_memory.forget(); }};
}
inline auto watch_of(Tracer& tracer, const Unload& /*unload*/, bool /*per_thread*/) {
  return Beforehand{[&tracer] { tracer.forget_functions(); }};
}

}  // namespace gpuprof::light
