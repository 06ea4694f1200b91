#include "cuda/buffers.h"

#include <cstdlib>

namespace gpuprof::cuda {
namespace {

constexpr size_t kKiB = 1024;
constexpr size_t kFullSize = 256 * kKiB;
constexpr size_t kSmallSize = 16 * kKiB;
constexpr size_t kFullSizeBudget = 32 * kKiB * kKiB;
constexpr size_t kBudget = 128 * kKiB * kKiB;
constexpr size_t kMaxSpare = 32;

}  // namespace

size_t Buffers::next_size() const {
  if (lent_bytes_ >= kBudget && policy_.may_refuse) return 0;
  return policy_.per_thread && lent_bytes_ < kFullSizeBudget ? kFullSize : kSmallSize;
}

Buffers::Buffer Buffers::lend() {
  const std::lock_guard<std::mutex> lock(mutex_);
  traffic_++;
  Buffer buffer{nullptr, next_size()};
  if (buffer.size == kFullSize && !spare_.empty()) {
    buffer.data = spare_.back();
    spare_.pop_back();
  } else if (buffer.size != 0) {
    // Plain malloc, because a profiler that takes CUPTI over is handed our buffers and may free them.
    buffer.data = static_cast<uint8_t*>(malloc(buffer.size));
  }
  if (buffer.data == nullptr) return {};
  lent_[buffer.data] = buffer.size;
  lent_bytes_ += buffer.size;
  return buffer;
}

void Buffers::take_back(uint8_t* data) {
  const std::lock_guard<std::mutex> lock(mutex_);
  traffic_++;
  const auto found = lent_.find(data);
  if (found == lent_.end()) return;
  const size_t size = found->second;
  lent_.erase(found);
  lent_bytes_ -= size;
  if (size == kFullSize && spare_.size() < kMaxSpare) {
    spare_.push_back(data);
  } else {
    free(data);
  }
}

size_t Buffers::lent() const {
  const std::lock_guard<std::mutex> lock(mutex_);
  return lent_.size();
}

uint64_t Buffers::traffic() const {
  const std::lock_guard<std::mutex> lock(mutex_);
  return traffic_;
}

void Buffers::write_off() {
  const std::lock_guard<std::mutex> lock(mutex_);
  lent_.clear();
  lent_bytes_ = 0;
}

}  // namespace gpuprof::cuda
