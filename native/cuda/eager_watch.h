#pragma once

#include <atomic>

#include "cuda/vendor.h"

namespace gpuprof::cuda {

// Counts eager launches, but only on demand, since a callback on each has a cost.
class EagerWatch {
 public:
  explicit EagerWatch(const Vendor& vendor) : vendor_(vendor) {}

  void count() { seen_.fetch_add(1, std::memory_order_relaxed); }
  uint64_t seen() const { return seen_.load(std::memory_order_relaxed); }

  // For one thread only.
  void set(bool watching) {
    if (watching != watching_) watch_calls(vendor_, Call::kEagerLaunch, watching);
    watching_ = watching;
  }

 private:
  const Vendor& vendor_;
  std::atomic<uint64_t> seen_{0};
  bool watching_ = false;
};

}  // namespace gpuprof::cuda
