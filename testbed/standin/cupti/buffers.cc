#include "standin/cupti/buffers.h"

#include <algorithm>
#include <cstring>
#include <set>
#include <utility>

#include "standin/gpus.h"

namespace standin::cupti {
namespace {

void zero_unfinished(uint8_t* buffer, size_t used, uint64_t time) {
  for (cuda::Record* record = nullptr; next_record(buffer, used, record);) {
    visit_record(*record, [&](auto& typed) {
      if (typed.end > time) typed.start = typed.end = 0;
    });
  }
}

}  // namespace

void Buffers::set_client(cuda::BufferRequest request, cuda::BufferComplete complete) {
  const std::lock_guard<std::mutex> lock(mutex_);
  request_ = request;
  complete_ = complete;
}

bool Buffers::has_client() {
  const std::lock_guard<std::mutex> lock(mutex_);
  return request_ != nullptr;
}

bool Buffers::add(AnyRecord& record, uint64_t done_at) {
  const size_t size = size_of(record.header);
  const std::lock_guard<std::mutex> lock(mutex_);
  if (request_ == nullptr) return true;
  const pthread_t thread = per_thread_ ? pthread_self() : pthread_t{};
  Buffer& buffer = open_[thread];
  if (buffer.used + size > buffer.size) {
    if (buffer.data != nullptr) closed_.push_back(buffer);
    buffer = {};
    size_t max_records = 0;
    request_(&buffer.data, &buffer.size, &max_records);
    if (buffer.data == nullptr || buffer.size < size) {
      buffer = {};
      return false;
    }
  }
  memcpy(buffer.data + buffer.used, &record, size);
  buffer.used += size;
  buffer.thread = thread;
  buffer.done_at = std::max(buffer.done_at, done_at);
  return true;
}

bool Buffers::is_swamped() {
  static const uint64_t limit = setting("STANDIN_CUPTI_SWAMPED_MB", 0) << 20;
  const std::lock_guard<std::mutex> lock(mutex_);
  uint64_t bytes = 0;
  for (const Buffer& buffer : closed_) bytes += buffer.size;
  return limit != 0 && bytes >= limit;
}

void Buffers::flush(bool forced) {
  while (now() < stalled_until_ || is_swamped()) sleep_until(now() + kMillisecond);
  {
    const std::lock_guard<std::mutex> lock(mutex_);
    for (auto& [thread, buffer] : open_) {
      if (buffer.data == nullptr || !(forced || per_thread_ || buffer.done_at <= now())) continue;
      closed_.push_back(buffer);
      buffer = {};
    }
  }
  return_closed(forced);
}

void Buffers::return_full() {
  if (now() >= stalled_until_) return_closed(false);
}

void Buffers::return_closed(bool forced) {
  const std::lock_guard<std::mutex> returning(returning_);
  std::unique_lock<std::mutex> lock(mutex_);
  const uint64_t time = now();
  std::vector<Buffer> done;
  std::vector<Buffer> running;
  std::set<pthread_t> waiting;
  for (const Buffer& buffer : closed_) {
    if (!forced && buffer.done_at > time) waiting.insert(buffer.thread);
    (waiting.count(buffer.thread) == 0 ? done : running).push_back(buffer);
  }
  closed_ = std::move(running);
  const cuda::BufferComplete complete = complete_;
  lock.unlock();
  for (const Buffer& buffer : done) {
    if (buffer.done_at > time) zero_unfinished(buffer.data, buffer.used, time + clock_step());
    complete(nullptr, 0, buffer.data, buffer.size, buffer.used);
  }
}

}  // namespace standin::cupti
