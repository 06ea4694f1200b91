#pragma once

#include <atomic>
#include <string>

#include "core/session.h"
#include "core/silence.h"
#include "core/stall.h"
#include "cuda/buffers.h"
#include "cuda/graph_watch.h"
#include "cuda/records.h"
#include "cuda/settings.h"
#include "cuda/vendor.h"

namespace gpuprof::cuda {

// Attaches CUPTI to the process and feeds its session (tracer.cc), and asks CUPTI for its records from a thread of
// its own (tracer_flushes.cc). There is one, and it is never destroyed or detached: CUPTI may call it until the
// process is gone, and cuptiFinalize crashes a workload that goes on.
class Tracer {
 public:
  struct EntryPoints {
    Callback on_call;
    BufferRequest on_buffer_request;
    BufferComplete on_buffer_complete;
  };

  explicit Tracer(EntryPoints entry_points);

  // If it cannot attach, the segment says why.
  void start();
  // Takes the last reading, within a bounded time.
  void finish();

  void on_call(CallbackId id, const CallbackData& call);
  Buffers::Buffer on_buffer_request() { return buffers_.lend(); }
  void on_buffer_complete(uint8_t* buffer, size_t used);

 private:
  static constexpr Activity kEagerWork[] = {kKernels, kCopies, kPeerCopies, kMemsets};
  static constexpr uint64_t kOverdue = kSecond;

  std::string attach();
  std::string enable_records(bool whole_graphs);
  void on_wait(gpuprof_wait_kind kind, const CallbackData& call);
  void tick(bool last);
  bool flush_if_safe();
  enum class Gap : uint8_t { kAwaited, kMade };
  bool is_resting() const;
  bool flush_between_replays(Gap gap);
  void flush_kernels_behind_replays();
  void flush(uint32_t flags);
  void check_for_delay(bool flushed, bool last);
  bool records_are_delayed() const { return backlog_ != Buffers::Backlog::kNone || unheard_for_ > kOverdue; }
  void give_up();
  bool can_stop_safely();
  bool all_work_has_ended();
  void await_running_work();
  void drain();
  void count_losses();
  void check_for_takeover(uint64_t now, bool last);
  void resume();
  void describe(gpuprof_header& header) const;
  std::string impairment() const;

  const EntryPoints entry_points_;
  // How long another profiler is left with CUPTI's records. It does not tell us when it is done.
  const uint64_t takeover_hold_;
  Session session_{GPUPROF_BACKEND_CUDA};
  Vendor vendor_;
  GraphSettings graphs_;
  Buffers buffers_;
  RecordClock clock_{session_.start_ns()};  // Guarded by the profile's batch.
  std::atomic<uint64_t> eager_launches_{0};
  GraphWatch graph_watch_{vendor_, session_.profile().graph_events()};
  Worker flusher_;
  std::string unavailable_;
  bool per_thread_buffers_ = false;
  bool flush_can_lose_replay_ = false;
  std::atomic<uint64_t> buffers_with_kernels_{0};
  std::atomic<uint64_t> buffers_with_replays_{0};
  std::atomic<uint64_t> unfinished_work_{0};

  // Written by the flusher and read by the session's thread.
  Stall flushing_;
  std::atomic<Result> flush_result_{kSuccess};
  std::atomic<bool> drops_unknown_{false};
  std::atomic<Buffers::Backlog> backlog_{Buffers::Backlog::kNone};
  std::atomic<uint64_t> unheard_for_{0};      // For how long records are outstanding.
  std::atomic<uint64_t> seldom_heard_at_{0};  // Since when, or 0 while every tick flushes.
  std::atomic<uint64_t> given_up_at_{0};
  std::atomic<bool> stopped_{false};
  std::atomic<uint64_t> taken_over_at_{0};
  std::atomic<bool> was_taken_over_{false};
  std::atomic<bool> clock_unsteady_{false};
  std::atomic<uint64_t> original_nodes_{0};

  // The flusher's own.
  bool devices_identified_ = false;
  bool has_dropped_ = false;
  bool flushed_last_tick_ = true;
  int tries_to_be_alone_ = 0;
  uint64_t rest_until_ = 0;
  uint64_t shortest_rest_until_ = 0;
  uint64_t no_gap_made_until_ = 0;
  uint64_t flushed_at_ = 0;
  uint64_t heard_at_ = 0;
  uint64_t buffers_when_heard_ = 0;
  Silence no_buffers_;
  Silence no_buffers_at_any_tick_;
  Silence no_kernels_;
};

}  // namespace gpuprof::cuda
