#pragma once

#include <pthread.h>

#include <map>
#include <mutex>

#include "standin/cupti/records.h"

namespace standin::cupti {

// Asks the client for buffers, fills them, and hands back each thread's in order, when their work is done.
class Buffers {
 public:
  explicit Buffers(bool loses_replays) : loses_replays_(loses_replays) {}

  void set_client(cuda::BufferRequest request, cuda::BufferComplete complete);
  bool has_client();
  void set_per_thread(bool on) { per_thread_ = on; }

  // Returns false if the client gives no buffer.
  bool add(AnyRecord& record, uint64_t done_at);

  void flush(bool forced);
  // What CUPTI's own thread does: it leaves the open buffers alone.
  void return_full();
  // With a period it does so only that often, and not whenever a buffer has filled.
  void set_period(uint64_t ns);
  void stall(uint64_t ns) { stalled_until_ = now() + ns; }

 private:
  struct Buffer {
    uint8_t* data = nullptr;
    size_t size = 0;
    size_t used = 0;
    uint64_t done_at = 0;
    uint64_t replays_done_at = 0;
    pthread_t thread{};
  };

  bool is_own_pass_due();
  // The buffers that hold a replay which has yet to end will never be done.
  void lose_running_replays();
  void return_closed(bool forced);

  const bool loses_replays_;
  std::atomic<bool> per_thread_{false};
  std::atomic<uint64_t> stalled_until_{0};
  // Held while buffers are handed back, so that a flush returns after those that another thread took.
  std::mutex returning_;

  std::mutex mutex_;
  cuda::BufferRequest request_ = nullptr;
  cuda::BufferComplete complete_ = nullptr;
  std::map<pthread_t, Buffer> open_;
  std::vector<Buffer> closed_;
  bool one_filled_ = false;
  uint64_t period_ = 0;
  uint64_t period_began_ = 0;
};

}  // namespace standin::cupti
