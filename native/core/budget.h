#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>

namespace gpuprof {

// A token bucket: something may take a share of the process's time, and `burst_ns` at once.
class Budget {
 public:
  Budget(double share, uint64_t burst_ns) : share_(share), burst_ns_(burst_ns) {}

  void set_share(double share) { share_ = share; }

  bool can_afford(uint64_t now) const {
    const uint64_t paid_until = paid_until_;
    const double owed = static_cast<double>(paid_until - std::min(paid_until, now)) * share_;
    return share_ > 0 && owed < static_cast<double>(burst_ns_);
  }
  // Only after can_afford.
  void charge(uint64_t ns, uint64_t now) {
    const auto lasts = static_cast<uint64_t>(static_cast<double>(ns) / share_);
    uint64_t paid_until = paid_until_;
    while (!paid_until_.compare_exchange_weak(paid_until, std::max(paid_until, now) + lasts)) {
    }
  }

 private:
  double share_;
  const uint64_t burst_ns_;
  std::atomic<uint64_t> paid_until_{0};
};

// A clock for a Budget that all but stands still between uses. By the wall's, a server that is mostly idle would save
// up, and spend it all on its few requests.
class WorkClock {
 public:
  explicit WorkClock(uint64_t longest_gap_ns) : longest_gap_ns_(longest_gap_ns) {}

  uint64_t at(uint64_t now) { return worked_ += std::min(now - std::min(now, used_at_.exchange(now)), longest_gap_ns_); }

 private:
  const uint64_t longest_gap_ns_;
  std::atomic<uint64_t> used_at_{0}, worked_{0};
};

}  // namespace gpuprof
