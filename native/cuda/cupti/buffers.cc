#include "cuda/cupti/buffers.h"

#include <algorithm>
#include <cstdlib>

namespace gpuprof::cuda {
namespace {

constexpr size_t kKiB = 1024;
constexpr size_t kFullSize = 256 * kKiB;
constexpr size_t kSmallSize = 16 * kKiB;
constexpr size_t kFullSizeBudget = 32 * kKiB * kKiB;
constexpr size_t kBudget = 128 * kKiB * kKiB;
constexpr size_t kSpareBudget = 8 * kKiB * kKiB;
// Well within the budget, since CUPTI grows all the same when it is refused buffers.
constexpr size_t kLargestBacklog = kBudget / 2;
// In good order a thread has a buffer that waits for its last records, and the one that it fills.
constexpr uint64_t kRequestsOfABacklog = 3;
constexpr uint64_t kShortestBacklog = 3 * kSecond;

}  // namespace

Buffers::~Buffers() {
  for (uint8_t* data : spare_) free(data);
}

size_t Buffers::next_size() const {
  if (lent_bytes_ >= kBudget && policy_.may_refuse) return 0;
  return !policy_.per_thread || lent_bytes_ >= kFullSizeBudget ? kSmallSize : kFullSize;
}

Buffers::Buffer Buffers::lend(uint64_t now) {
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
  if (buffer.data == nullptr) {
    refused_at_ = std::min(refused_at_, now);
    return {};
  }
  if (lent_bytes_ < kLargestBacklog) {
    refused_at_ = UINT64_MAX;
    had_room_at_ = now;
  }
  const std::thread::id thread = std::this_thread::get_id();
  lent_[buffer.data] = {buffer.size, thread};
  lent_bytes_ += buffer.size;
  Requests& requests = unreturned_[thread];
  if (requests.count++ == 0) requests.first_at = now;
  requests.last_at = now;
  return buffer;
}

void Buffers::take_back(uint8_t* data) {
  const std::lock_guard<std::mutex> lock(mutex_);
  traffic_++;
  const auto found = lent_.find(data);
  if (found == lent_.end()) return;
  const size_t size = found->second.size;
  unreturned_.erase(found->second.thread);
  lent_.erase(found);
  lent_bytes_ -= size;
  if (size == kFullSize && spare_.size() * size < kSpareBudget) {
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

Buffers::Backlog Buffers::backlog(uint64_t now) const {
  const std::lock_guard<std::mutex> lock(mutex_);
  const bool too_large = lent_bytes_ >= kLargestBacklog;
  // A stray buffer that comes back must not hide the rest, least of all once no more are lent.
  if (too_large && now >= had_room_at_ + kShortestBacklog) return Backlog::kTooMuch;
  for (const auto& [thread, requests] : unreturned_) {
    // Buffers that went to another profiler never come back either, but then the requests end too.
    const uint64_t until = too_large ? now : requests.last_at;
    if (requests.count < kRequestsOfABacklog || until < requests.first_at + kShortestBacklog) continue;
    return too_large ? Backlog::kTooMuch : Backlog::kBearable;
  }
  return Backlog::kNone;
}

bool Buffers::is_at_limit() const {
  const std::lock_guard<std::mutex> lock(mutex_);
  return lent_bytes_ >= kLargestBacklog;
}

uint64_t Buffers::first_refusal_or(uint64_t now) const {
  const std::lock_guard<std::mutex> lock(mutex_);
  return std::min(refused_at_, now);
}

}  // namespace gpuprof::cuda
