#pragma once

#include <algorithm>
#include <cstdint>

#include "core/clock.h"
#include "cuda/trace_switch.h"

namespace gpuprof::cuda {

// Which replays of one graph to trace node by node. It goes by the graph's own
// launches rather than by a timer, so bursts and rarely used graphs get their turn.
class SampleSchedule {
 public:
  // `share` is the part of replays to sample; 0 for none.
  SampleSchedule(double share, bool may_restore) : share_(share), may_restore_(may_restore) {}

  // A graph whose nodes vary between replays is sampled one replay at a time, a while
  // apart, because records from a conditional body do not say which replay they are of.
  void set_fixed(bool fixed) { fixed_ = fixed; }

  // The graph has other kernels now. One that changes at every launch must not be sampled at every launch.
  void reshaped() { next_sample_ = std::min(next_sample_, last_sample_ + kMinLaunchesApart); }

  Tracing wanted(uint64_t now) const {
    if (share_ <= 0) return Tracing::kWhole;
    const bool due = launches_ >= next_sample_ || now >= sampled_at_ + kRefresh;
    if (due && (fixed_ || now >= sampled_at_ + kVaryingApart)) return Tracing::kNodes;
    // Restoring costs the time of one replay, which only a busy graph can spare.
    const bool restore = instrumented_ && may_restore_ && fixed_ && timed_whole_ && launches_ >= kRestoreAfter;
    return restore ? Tracing::kNone : Tracing::kWhole;
  }

  void launched(Tracing tracing, uint64_t now) {
    launches_++;
    if (tracing == Tracing::kWhole) {
      timed_whole_ = true;
      return;
    }
    instrumented_ = tracing == Tracing::kNodes;
    // Another graph's window can catch a launch of one that is never sampled.
    if (!instrumented_ || share_ <= 0) return;
    sampled_at_ = now;
    last_sample_ = launches_;
    // Samples come in runs, so that one restoring launch serves several. The first run is short.
    const uint32_t run = !fixed_ ? 1 : launches_ <= kRun ? 2 : kRun;
    if (++in_run_ < run && launches_ > next_sample_) return;
    // Jitter keeps the schedule from locking on to a period of the workload.
    const double jitter = 0.75 + static_cast<double>(now / kMicrosecond % 128) / 256;
    next_sample_ = launches_ + static_cast<uint64_t>(in_run_ * (1 / share_ - 1) * jitter);
    in_run_ = 0;
  }

 private:
  static constexpr uint32_t kRun = 4;
  static constexpr uint64_t kRestoreAfter = 50;
  static constexpr uint64_t kMinLaunchesApart = 25;
  static constexpr uint64_t kRefresh = 60 * kSecond;
  static constexpr uint64_t kVaryingApart = 2 * kSecond;

  double share_;
  bool may_restore_;
  bool fixed_ = true;
  bool instrumented_ = false;
  bool timed_whole_ = false;
  uint32_t in_run_ = 0;
  uint64_t launches_ = 0;
  uint64_t next_sample_ = 0;
  uint64_t last_sample_ = 0;
  uint64_t sampled_at_ = 0;
};

}  // namespace gpuprof::cuda
