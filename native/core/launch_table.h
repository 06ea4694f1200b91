#pragma once

#include <cstring>
#include <mutex>
#include <string_view>
#include <unordered_map>

#include "core/fixed_array.h"
#include "core/hash.h"
#include "core/origin.h"
#include "gpuprof/segment.h"

namespace gpuprof {

// The shapes in which kernels are launched. The lock is never held for long, so the workload's threads may take it.
class LaunchTable {
 public:
  // The first time, `ask` fills in what only the driver knows. When there is no room, it gives kNoLaunch.
  template <class Ask>
  LaunchId find(const void* code, gpuprof_launch launch, Ask ask) {
    const uint64_t key =
        fnv1a({reinterpret_cast<const char*>(&launch), sizeof launch}, mixed(reinterpret_cast<uintptr_t>(code)));
    std::unique_lock<std::mutex> lock(mutex_);
    const auto known = ids_.find(key);
    if (known != ids_.end() && known->second.epoch == epoch_) return known->second.id;
    if (known == ids_.end() && table_.full()) return kNoLaunch;
    lock.unlock();
    ask(launch);
    lock.lock();
    Known& entry = ids_[key];
    entry.epoch = epoch_;
    if (entry.id != kNoLaunch && memcmp(&table_[entry.id - 1], &launch, sizeof launch) == 0) return entry.id;
    if (table_.full()) return entry.id = kNoLaunch;
    table_.push_back(launch);
    return entry.id = static_cast<LaunchId>(table_.size());
  }
  // Handles are used again for other code. Most are not, so a launch keeps its place if the driver says the same.
  void forget_handles() {
    const std::lock_guard<std::mutex> lock(mutex_);
    epoch_++;
  }

  // What has been added never moves or changes.
  std::string_view bytes() {
    const std::lock_guard<std::mutex> lock(mutex_);
    return {reinterpret_cast<const char*>(table_.begin()), table_.size() * sizeof(gpuprof_launch)};
  }

 private:
  struct Known {
    LaunchId id = kNoLaunch;
    uint32_t epoch = 0;
  };

  std::mutex mutex_;
  FixedArray<gpuprof_launch> table_{GPUPROF_MAX_LAUNCHES};
  std::unordered_map<uint64_t, Known> ids_;
  uint32_t epoch_ = 0;
};

}  // namespace gpuprof
