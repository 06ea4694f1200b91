#pragma once

#include <pthread.h>

#include <array>
#include <atomic>
#include <functional>
#include <memory>
#include <mutex>

#include "core/fixed_array.h"
#include "cuda/intercept/calls.h"
#include "cuda/intercept/shapes.h"
#include "cuda/intercept/thread_history.h"
#include "cuda/intercept/ticks.h"

namespace gpuprof::cuda {

// Lets one thread log a wait, or a launch that it has made before, with no lock and in few cache lines and pages.
// A framework leaves the caches cold between calls, where the full path of launches.h takes microseconds.
class alignas(64) FastPath {
 public:
  static constexpr size_t kMaxLogged = 16384;
  static constexpr uint8_t kNoWait = 7;

  struct Call {
    Shape* shape = nullptr;  // What it queued. For a wait, the last in the stream that it emptied, if that is known.
    Stream stream;
    uint64_t began = 0, ended = 0;  // In ticks. Reading them is a third of the cost, so only a wait has the first.
    uint64_t bytes : 40;
    uint8_t wait : 8;  // A gpuprof_wait_kind, or kNoWait.
    RangeId range : 16;
  };
  static_assert(sizeof(Call) == 48);
  struct Key {
    enum Kind : uint8_t { kKernel, kReplay, kCopy, kMemset };

    Handle code = nullptr;  // A kernel or a graph.
    Handle previous = nullptr;
    Handle stream = nullptr;
    Handle current = nullptr;  // The thread's context, which gives a default stream its meaning.
    uint16_t size = 0;
    Kind kind = kKernel;
    uint8_t transfer_kind = 0;

    bool operator==(const Key& other) const {
      return code == other.code && previous == other.previous && stream == other.stream && current == other.current &&
             size == other.size && kind == other.kind && transfer_kind == other.transfer_kind;
    }
  } __attribute__((packed, aligned(4)));

  static Key key_of(const KernelLaunch& launch, bool per_thread, const ThreadHistory& history) {
    // A kernel can take another time in another range, so that too makes a shape. No address has these bits.
    const uintptr_t place = reinterpret_cast<uintptr_t>(history.previous) ^ uintptr_t { history.range } << 48;
    return {launch.function, reinterpret_cast<Handle>(place),  // NOLINT(performance-no-int-to-ptr)
            Streams::resolve(launch.config.stream, per_thread), nullptr, size_class(launch.blocks())};
  }
  static Key key_of(const Replay& replay, bool per_thread, const ThreadHistory& /*history*/) {
    return {*replay.exec, nullptr, Streams::resolve(replay.stream, per_thread), nullptr, 0, Key::kReplay};
  }

  explicit FastPath(const Driver& driver)
      : current_context_(driver.cuCtxGetCurrent), is_capturing_(driver.cuStreamIsCapturing) {
    known_.push_back({});
  }

  // These two return true if the call needs no more than `end` after it.
  bool begin(Key key, ThreadHistory& history, uint64_t bytes = 0) {
    if (!is_free() || !find_context(key)) return false;
    const Known* known = find(key);
    if (known == nullptr || Shape::needs_a_look(known->threshold, history.draw)) return false;
    if (uint32_t capturing = 0; is_capturing_(key.stream, &capturing) != kSuccess || capturing != 0) return false;
    // A graph's instrumented graph must not run beside it. So either a recall sees this launch, or this sees the
    // recall.
    if (key.kind == Key::kReplay) replayed_.store(key.code, std::memory_order_relaxed);
    key.kind == Key::kReplay ? under_way_.store(kGraph) : under_way_.store(kOther, std::memory_order_relaxed);
    if (known->generation != generation(key)) {
      under_way_.store(kNothing, std::memory_order_relaxed);
      return false;
    }
    const bool computes = key.kind <= Key::kReplay;
    if (computes) history.previous = key.kind == Key::kKernel ? key.code : nullptr;
    history.note(known->shape, {key.stream, known->stream_life}, known->context_life, computes);
    open(known->shape, history.stream, bytes, history.range,
         key.kind == Key::kCopy ? uint8_t{GPUPROF_WAIT_COPY} : kNoWait);
    return true;
  }
  bool begin_wait(gpuprof_wait_kind kind, Shape* last, Stream stream) {
    if (!is_free()) return false;
    under_way_.store(kOther, std::memory_order_relaxed);
    open(last, stream, 0, kNoRange, kind);
    return true;
  }
  void end(Result result) {
    const uint64_t written = written_.load(std::memory_order_relaxed);
    Call& call = log_[written % kMaxLogged];
    call.ended = read_ticks();
    if (result != kSuccess) call.shape = nullptr;
    waiting_.store(0, std::memory_order_release);
    written_.store(written + 1, std::memory_order_release);
    under_way_.store(kNothing, std::memory_order_release);
    __builtin_prefetch(&log_[(written + 3) % kMaxLogged], 1);
  }

  // These two are for any thread.
  uint64_t calls() const { return written_.load(std::memory_order_relaxed); }
  gpuprof_call call_under_way() const {
    if (const uint64_t wait = waiting_; wait != 0) return call_of(static_cast<gpuprof_wait_kind>(wait & kNoWait));
    const UnderWay call = under_way_;
    return call == kNothing ? GPUPROF_CALL_NONE : call == kGraph ? GPUPROF_CALL_GRAPH_LAUNCH : GPUPROF_CALL_LAUNCH;
  }

  // Read it before finding out what is to be remembered.
  uint32_t generation(const Key& key) const {
    return key.kind == Key::kReplay ? replay_generation_ : other_generation_;
  }
  void remember(Key key, uint32_t generation, Shape& shape, Stream stream, uint32_t context_life);

 private:
  friend class FastPaths;
  enum UnderWay : uint8_t { kNothing, kGraph, kOther };
  static constexpr size_t kMaxKnown = 16384;
  static constexpr int kIndexBits = 15;

  struct alignas(64) Known {
    Key key;
    uint32_t generation = 0;
    Shape* shape = nullptr;
    uint64_t stream_life = 0;
    uint32_t context_life = 0;
    uint16_t threshold = 0;
    uint16_t next = 0;  // The entry that followed it last time, which mostly spares the look-up.
  };
  static_assert(sizeof(Known) == 64);

  bool is_free() const {
    return under_way_.load(std::memory_order_relaxed) == kNothing &&
           written_.load(std::memory_order_relaxed) - taken_.load(std::memory_order_acquire) < kMaxLogged;
  }
  bool find_context(Key& key) const {
    // Only a default stream needs it, and only where it could be another's.
    if (reinterpret_cast<uintptr_t>(key.stream) > kPerThreadStream || one_context_.load(std::memory_order_relaxed)) {
      return true;
    }
    Handle current = nullptr;
    const bool found = current_context_(&current) == kSuccess;
    key.current = current;
    return found;
  }
  const Known* find(const Key& key) {
    uint16_t at = known_[last_].next;
    if (at == 0 || !(known_[at].key == key)) at = known_[last_].next = place_of(key);
    last_ = at;
    __builtin_prefetch(&known_[known_[at].next]);
    return at == 0 ? nullptr : &known_[at];
  }
  // In the index: 0 unless the key is known.
  uint16_t& place_of(const Key& key);
  void open(Shape* shape, Stream stream, uint64_t bytes, RangeId range, uint8_t wait) {
    const uint64_t began = wait == kNoWait ? 0 : read_ticks() & ~uint64_t{kNoWait};
    // Field by field, since a whole Call would be put together on the stack, and reading that back stalls.
    Call& call = log_[written_.load(std::memory_order_relaxed) % kMaxLogged];
    call.shape = shape;
    call.stream = stream;
    call.began = began;
    call.bytes = bytes;
    call.wait = wait;
    call.range = range;
    if (wait != kNoWait) waiting_.store(began | wait, std::memory_order_release);
  }

  // Copies, so that all that a call needs is in two cache lines.
  const decltype(Driver::cuCtxGetCurrent) current_context_;
  const decltype(Driver::cuStreamIsCapturing) is_capturing_;
  std::atomic<uint32_t> other_generation_{1};
  std::atomic<uint32_t> replay_generation_{1};
  std::atomic<UnderWay> under_way_{kNothing};
  std::atomic<bool> claimed_{false};
  std::atomic<bool> one_context_{false};
  uint16_t last_ = 0;
  std::atomic<uint64_t> written_{0};
  std::atomic<uint64_t> taken_{0};
  std::atomic<uint64_t> waiting_{0};    // When the wait that is under way began, with its kind in the low bits.
  FixedArray<Known> known_{kMaxKnown};  // In the order of first use. The first stands for none.
  FixedArray<Call> log_{kMaxLogged};
  FixedArray<uint16_t> index_{size_t{1} << kIndexBits};

  std::atomic<Handle> replayed_{nullptr};  // The graph of the latest replay.

  // For the thread that takes the log: the wait that was found under way, and how far it has been reported.
  uint64_t reported_wait_ = 0;
  Span reported_;
  uint64_t last_end_ = 0;
  uint64_t found_in_call_ = UINT64_MAX;  // The number of the last call that was found under way.
  uint64_t found_after_ = 0;             // The reading before that.
};

// An entry lasts as long as the process, and serves a later thread when its own has ended.
class FastPaths {
 public:
  static constexpr size_t kMax = 32;

  struct Taken {
    FastPath::Call call;
    Span span;
    uint64_t reported_until;  // Of a wait, if some of it was reported before. Else its start.
    bool has_ended;
    const void* thread;
  };

  explicit FastPaths(const Driver& driver);

  // Counts a launch by a thread with no fast path. One that makes many is given one, if any is free.
  void note_full_path();
  // For when handles may change their meaning, or launches need another look.
  void forget();
  // The same for graphs alone. Returns false if a replay of this one, or else of any, is under way by a fast path.
  bool recall_replays(Handle exec = nullptr);
  // For good, since with CUPTI attached each graph call must pass the gate.
  void end_replays() { takes_replays_ = false; }
  // Whether a launch, copy or memset is under way by a fast path.
  bool any_queueing() const;
  // Whether the process sees one GPU, and has been seen to use one context.
  void set_one_context(bool one);
  bool takes_replays() const { return takes_replays_; }

  // Hands over the calls that have been logged, and the waits that are under way. For one thread at a time.
  void take_logged(const std::function<void(const Taken&)>& visit);

 private:
  FastPath* claim();
  static void release();

  const Driver& driver_;
  pthread_key_t thread_end_{};
  const bool has_key_;
  TickScale scale_{TickScale::read()};
  uint64_t last_asked_at_ = 0;
  std::mutex mutex_;
  std::array<std::unique_ptr<FastPath>, kMax> entries_;
  std::atomic<size_t> size_{0};
  std::atomic<bool> takes_replays_{true};
};

}  // namespace gpuprof::cuda
