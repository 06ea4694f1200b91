#pragma once

#include <pthread.h>

#include <map>
#include <mutex>

#include "standin/cupti/records.h"

namespace standin::cupti {

// Asks the client for buffers, fills them, and hands back each thread's in order, when their work is done.
class Buffers {
 public:
  void set_client(cuda::BufferRequest request, cuda::BufferComplete complete);
  bool has_client();
  void set_per_thread(bool on) { per_thread_ = on; }

  // Returns false if the client gives no buffer.
  bool add(AnyRecord& record, uint64_t done_at);

  void flush(bool forced);
  // What CUPTI's own thread does: it leaves the open buffers alone.
  void return_full();
  void stall(uint64_t ns) { stalled_until_ = now() + ns; }

 private:
  struct Buffer {
    uint8_t* data = nullptr;
    size_t size = 0;
    size_t used = 0;
    uint64_t done_at = 0;
    pthread_t thread{};
  };

  bool is_swamped();
  void return_closed(bool forced);

  std::atomic<bool> per_thread_{false};
  std::atomic<uint64_t> stalled_until_{0};
  // Held while buffers are handed back, so that a flush returns after those that another thread took.
  std::mutex returning_;

  std::mutex mutex_;
  cuda::BufferRequest request_ = nullptr;
  cuda::BufferComplete complete_ = nullptr;
  std::map<pthread_t, Buffer> open_;
  std::vector<Buffer> closed_;
};

}  // namespace standin::cupti
