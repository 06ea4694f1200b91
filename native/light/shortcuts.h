#pragma once

#include <pthread.h>

#include <array>
#include <atomic>
#include <memory>
#include <mutex>

#include "cuda/streams.h"
#include "light/calls.h"
#include "light/shapes.h"
#include "light/ticks.h"

namespace gpuprof::light {

class Shortcut;

// What a thread carries from launch to launch. Plain values, because exit handlers run after threads' objects are gone.
struct Trail {
  Shortcut* shortcut = nullptr;  // Null unless the thread has claimed one.
  Handle previous = nullptr;     // The last kernel, or null after a graph.
  uint64_t draw = 0;             // 0 until the thread first takes the full path.
  // Of the last launch, until the host has waited for it.
  Context* context = nullptr;
  uint32_t context_life = 0;
  bool untimed = false;  // No event follows it.
  cuda::Stream stream;
  uint64_t checkpoint_at = 0;

  static Trail& of_thread() {
    static thread_local Trail own;
    return own;
  }

  // Every launch draws once, on whichever path it takes.
  void next_draw() {
    draw ^= draw << 13;
    draw ^= draw >> 7;
    draw ^= draw << 17;
  }
};

// Lets one thread log a launch that it has made before, with no lock and in few cache lines. A framework leaves the
// caches cold between launches, where the full path of launches.h takes a microsecond.
class alignas(64) Shortcut {
 public:
  static constexpr size_t kMaxLogged = 16384;

  struct Launch {
    Context* context = nullptr;
    Shape* shape = nullptr;  // Null for a wait.
    cuda::Stream stream;
    uint64_t began = 0, ended = 0;  // In ticks.
  };
  struct Key {
    static constexpr uint64_t kReplay = UINT64_MAX;  // In place of a size.

    Handle code = nullptr;  // A kernel or a graph.
    uint64_t size = 0;
    Handle previous = nullptr;
    Handle stream = nullptr;
    Handle current = nullptr;  // The thread's context, which gives a default stream its meaning.

    bool is_replay() const { return size == kReplay; }
    bool operator==(const Key& other) const {
      return code == other.code && size == other.size && previous == other.previous && stream == other.stream &&
             current == other.current;
    }
    size_t slot(size_t probe) const {
      const uint64_t sum = reinterpret_cast<uintptr_t>(code) + reinterpret_cast<uintptr_t>(stream) * 31 +
                           reinterpret_cast<uintptr_t>(previous) * 1021 + size * 8191;
      return (place_in_table(sum, kSlotBits) + probe) % (size_t{1} << kSlotBits);
    }
  };
  static Key key_of(const KernelLaunch& launch, bool per_thread, const Trail& trail) {
    return {launch.function, size_class(launch.blocks), trail.previous, cuda::Streams::resolve(launch.stream, per_thread)};
  }
  static Key key_of(const Replay& replay, bool per_thread, const Trail& /*trail*/) {
    return {*replay.exec, Key::kReplay, nullptr, cuda::Streams::resolve(replay.stream, per_thread)};
  }

  explicit Shortcut(const Driver& driver)
      : current_context_(driver.cuCtxGetCurrent), is_capturing_(driver.cuStreamIsCapturing) {}

  // Returns true if the launch needs no more than `end` after it.
  bool begin(Key key, Trail& trail) {
    if (launching() || current_context_(&key.current) != kSuccess) return false;
    const Known* known = find(key);
    if (known == nullptr || is_full()) return false;
    const Shape& shape = *known->shape;
    if (shape.needs_a_look(trail.draw)) return false;
    if (uint32_t capturing = 0; is_capturing_(key.stream, &capturing) != kSuccess || capturing != 0) return false;
    // A graph's twin must not run beside it. So either a recall sees this launch, or this sees the recall.
    key.is_replay() ? under_way_.store(kGraph) : under_way_.store(kKernel, std::memory_order_relaxed);
    if (known->generation != generation(key)) {
      under_way_.store(kNothing, std::memory_order_relaxed);
      return false;
    }
    trail.previous = key.is_replay() ? nullptr : key.code;
    trail.context = shape.context;
    trail.untimed = true;
    trail.stream = {key.stream, known->stream_life};
    trail.context_life = known->context_life;
    next() = {trail.context, known->shape, trail.stream, read_ticks()};
    return true;
  }
  void end(Result result) {
    if (result == kSuccess) commit();
    under_way_.store(kNothing, std::memory_order_release);
  }
  // The host has waited for the trail's stream since `began`.
  void log_wait(const Trail& trail, uint64_t began) {
    if (launching() || is_full()) return;
    next() = {trail.context, nullptr, trail.stream, began};
    commit();
  }

  // Read it before finding out what is to be remembered.
  uint32_t generation(const Key& key) const { return key.is_replay() ? replay_generation_ : kernel_generation_; }
  void remember(Key key, uint32_t generation, Shape& shape, cuda::Stream stream, uint32_t context_life);

  // These are for any thread.
  void forget() {
    kernel_generation_++;
    forget_replays();
  }
  void forget_replays() { replay_generation_++; }
  bool launching() const { return under_way_ != kNothing; }
  bool replaying() const { return under_way_ == kGraph; }

 private:
  friend class Shortcuts;
  enum UnderWay : uint8_t { kNothing, kKernel, kGraph };
  static constexpr int kSlotBits = 12;
  static constexpr size_t kProbes = 4;

  struct alignas(64) Known {
    Key key;
    uint32_t generation = 0;
    uint32_t context_life = 0;
    Shape* shape = nullptr;
    uint64_t stream_life = 0;
  };

  const Known* find(const Key& key) const {
    for (size_t probe = 0; probe < kProbes; probe++) {
      const Known& known = known_[key.slot(probe)];
      if (known.key == key) return known.shape != nullptr ? &known : nullptr;
    }
    return nullptr;
  }
  Launch& next() { return log_[written_.load(std::memory_order_relaxed) % kMaxLogged]; }
  void commit() {
    next().ended = read_ticks();
    written_.store(written_.load(std::memory_order_relaxed) + 1, std::memory_order_release);
  }
  bool is_full() const {
    return written_.load(std::memory_order_relaxed) - taken_.load(std::memory_order_acquire) == kMaxLogged;
  }

  // Copies, so that all but the two tables is in one cache line.
  const decltype(Driver::cuCtxGetCurrent) current_context_;
  const decltype(Driver::cuStreamIsCapturing) is_capturing_;
  std::atomic<uint32_t> kernel_generation_{1};
  std::atomic<uint32_t> replay_generation_{1};
  std::atomic<UnderWay> under_way_{kNothing};
  std::atomic<bool> claimed_{false};
  std::atomic<uint64_t> written_{0};
  std::atomic<uint64_t> taken_{0};
  std::array<Known, size_t{1} << kSlotBits> known_;
  std::array<Launch, kMaxLogged> log_;
};

// An entry lasts as long as the process, and serves a later thread when its own has ended.
class Shortcuts {
 public:
  static constexpr size_t kMax = 32;

  explicit Shortcuts(const Driver& driver);

  // Counts a launch by a thread with no shortcut. One that makes many is given one, if any is free.
  void note_full_path();
  // For when handles may change their meaning, or launches need another look.
  void forget();
  // The same for graphs alone. Returns false if a replay that took a shortcut is under way.
  bool recall_replays();
  // For good, since with CUPTI attached each graph call must pass the gate. Waits a while for those under way.
  void end_replays();
  bool takes_replays() const { return takes_replays_; }

  // Calls visit(launch, when its call ran). For one thread at a time.
  template <class Visit>
  void take_logged(Visit visit) {
    const size_t count = size_;
    std::array<uint64_t, kMax> written{};
    for (size_t i = 0; i < count; i++) written[i] = entries_[i]->written_.load(std::memory_order_acquire);
    scale_.advance(TickScale::read());
    for (size_t i = 0; i < count; i++) {
      Shortcut& each = *entries_[i];
      for (uint64_t at = each.taken_; at != written[i]; at++) {
        const Shortcut::Launch& launch = each.log_[at % Shortcut::kMaxLogged];
        const uint64_t ended = scale_.time_of(launch.ended);
        visit(launch, Span{std::min(scale_.time_of(launch.began), ended), ended});
      }
      each.taken_.store(written[i], std::memory_order_release);
    }
  }

 private:
  Shortcut* claim();
  static void release();

  const Driver& driver_;
  pthread_key_t thread_end_{};
  const bool has_key_;
  TickScale scale_{TickScale::read()};
  std::mutex mutex_;
  std::array<std::unique_ptr<Shortcut>, kMax> entries_;
  std::atomic<size_t> size_{0};
  std::atomic<bool> takes_replays_{true};
};

}  // namespace gpuprof::light
