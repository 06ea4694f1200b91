#pragma once

#include <atomic>
#include <optional>
#include <string>
#include <unordered_map>

#include "core/clock.h"
#include "core/names.h"
#include "light/driver.h"

namespace gpuprof::light {

// The mean of recent samples.
class Estimate {
 public:
  void add(uint64_t ns) {
    // The first launch runs cold, so the second replaces it outright.
    samples_ = std::min(samples_ + 1, kMemory + 1);
    mean_ += (static_cast<double>(ns) - mean_) / std::max(samples_ - 1, 1);
  }
  bool known() const { return samples_ != 0; }
  uint64_t ns() const { return static_cast<uint64_t>(mean_); }

 private:
  static constexpr int kMemory = 16;
  int samples_ = 0;
  double mean_ = 0;
};

struct Kernel {
  const std::string* name = nullptr;
  uint64_t unlogged_calls = 0;

  // For the thread that reads events.
  std::optional<NameId> id;
  Estimate estimate;  // Serves the shapes that have none of their own.
};

// The launches of one kernel with one number of blocks, which tend to take the same time.
struct LaunchShape {
  Kernel* kernel = nullptr;
  uint32_t tries = 0;
  uint64_t tried_at = 0;
  std::atomic<uint64_t> peak_ns{0};  // Of the samples; it fades slowly. 0 until there is one.

  Estimate estimate;  // For the thread that reads events.

  void learn(uint64_t ns);
  // 0 if nothing is known of the kernel.
  uint64_t expected_ns() const { return estimate.known() ? estimate.ns() : kernel->estimate.ns(); }
};

// The kernels launched in one context, and which of their launches to time. Entries are never freed.
class Kernels {
 public:
  // Null for a function whose name has yet to be added.
  LaunchShape* find(Handle function, uint64_t blocks);
  void add(Handle function, const char* name);
  // Handles are used again for other code.
  void forget_handles() { by_handle_.clear(); }

  bool should_time(LaunchShape& shape, uint64_t now);

  template <class Visit>
  void for_each(Visit visit) {
    for (auto& entry : by_name_) visit(entry.second);
  }

 private:
  using ShapeKey = std::pair<const Kernel*, uint64_t>;
  struct HashShape {
    size_t operator()(const ShapeKey& key) const { return reinterpret_cast<uintptr_t>(key.first) + key.second * 8191; }
  };

  uint64_t random();
  bool spend(uint64_t now);

  std::unordered_map<std::string, Kernel> by_name_;
  std::unordered_map<Handle, Kernel*> by_handle_;
  std::unordered_map<ShapeKey, LaunchShape, HashShape> shapes_;
  uint64_t random_ = 0x9e3779b97f4a7c15;
  uint64_t spent_until_ = 0;
};

}  // namespace gpuprof::light
