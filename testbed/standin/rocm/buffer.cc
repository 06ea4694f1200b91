#include "standin/rocm/buffer.h"

#include <utility>

namespace standin::rocm {

Buffer::Buffer(Settings settings) : settings_(settings), thread_([this] { deliver(); }) {}

Buffer::~Buffer() {
  {
    const std::lock_guard<std::mutex> lock(mutex_);
    ending_ = true;
    changed_.notify_all();
  }
  thread_.join();
}

void Buffer::add(const Payload& payload) {
  std::unique_lock<std::mutex> lock(mutex_);
  if ((filling_.size() + 1) * sizeof payload > settings_.bytes) swap_halves(lock);
  filling_.push_back(payload);
  if (!busy_ && filling_.size() * sizeof payload >= settings_.watermark) swap_halves(lock);
}

void Buffer::flush() {
  std::unique_lock<std::mutex> lock(mutex_);
  swap_halves(lock);
  changed_.wait(lock, [&] { return !busy_; });
}

void Buffer::drop(uint64_t records) {
  const std::lock_guard<std::mutex> lock(mutex_);
  dropped_ += records;
}

void Buffer::stall(uint64_t ns) {
  const std::lock_guard<std::mutex> lock(mutex_);
  stall_ns_ = ns;
}

void Buffer::swap_halves(std::unique_lock<std::mutex>& lock) {
  changed_.wait(lock, [&] { return !busy_; });
  delivering_.swap(filling_);
  busy_ = true;
  changed_.notify_all();
}

void Buffer::deliver() {
  std::unique_lock<std::mutex> lock(mutex_);
  for (;;) {
    changed_.wait(lock, [&] { return busy_ || ending_; });
    if (!busy_) return;
    const uint64_t dropped = dropped_;
    const std::chrono::nanoseconds stall(std::exchange(stall_ns_, 0));
    lock.unlock();
    std::this_thread::sleep_for(stall);
    std::vector<api::RecordHeader> headers;
    std::vector<api::RecordHeader*> pointers;
    headers.reserve(delivering_.size());
    pointers.reserve(delivering_.size());
    for (Payload& payload : delivering_) {
      headers.push_back({api::kTracingCategory, payload.timed.kind, &payload});
      pointers.push_back(&headers.back());
    }
    // An empty half is not shown, so drops are told only with the next record.
    if (!pointers.empty()) settings_.callback({}, {}, pointers.data(), pointers.size(), nullptr, dropped);
    lock.lock();
    delivering_.clear();
    busy_ = false;
    changed_.notify_all();
  }
}

}  // namespace standin::rocm
