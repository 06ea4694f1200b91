#pragma once

#include <algorithm>
#include <cstdint>

#include "core/clock.h"

namespace gpuprof::cuda {

// Which replays of one graph to trace node by node. It goes by the graph's own
// launches rather than by a timer, so bursts and rarely used graphs get their turn.
class SampleSchedule {
 public:
  // `share` is the part of replays to sample; 0 for none.
  explicit SampleSchedule(double share) : share_(share) {}

  // The graph has other kernels now. One that changes at every launch must not be sampled at every launch.
  void reshaped() { next_sample_ = std::min(next_sample_, last_sample_ + kMinLaunchesApart); }

  bool has_begun() const { return launches_ != 0; }

  // Whether the next launch is to be sampled.
  bool due(uint64_t now) const { return share_ > 0 && (launches_ >= next_sample_ || now >= sampled_at_ + kRefresh); }

  // A sample that could not be had is not tried again at every launch.
  void postpone(uint64_t now) {
    next_sample_ = launches_ + std::min(kMinLaunchesApart, gap(now));
    sampled_at_ = now;
  }

  void launched(bool sampled, uint64_t now) {
    launches_++;
    if (!sampled) return;
    // The first traced replay runs cold, so a second follows at once.
    next_sample_ = launches_ + (last_sample_ == 0 ? 0 : gap(now));
    last_sample_ = launches_;
    sampled_at_ = now;
  }

 private:
  static constexpr uint64_t kMinLaunchesApart = 25;
  static constexpr uint64_t kRefresh = 60 * kSecond;

  // Jitter keeps the schedule from locking on to a period of the workload.
  uint64_t gap(uint64_t now) const {
    if (share_ <= 0) return 0;
    const double jitter = static_cast<double>(now / kMicrosecond % 128) / 128;
    return static_cast<uint64_t>((1 / share_ - 1) * (0.75 + jitter / 2) + jitter);
  }

  double share_;
  uint64_t launches_ = 0;
  uint64_t next_sample_ = 0;
  uint64_t last_sample_ = 0;
  uint64_t sampled_at_ = 0;
};

}  // namespace gpuprof::cuda
