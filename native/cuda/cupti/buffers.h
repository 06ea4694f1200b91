#pragma once

#include <cstddef>
#include <cstdint>
#include <mutex>
#include <thread>
#include <unordered_map>
#include <vector>

#include "core/clock.h"

namespace gpuprof::cuda {

// The buffers that CUPTI fills with records, within a memory budget.
class Buffers {
 public:
  struct Buffer {
    uint8_t* data = nullptr;
    size_t size = 0;
  };
  struct Policy {
    // Without a buffer per thread CUPTI holds on to a buffer while the GPU stays busy,
    // until it is full. Small ones fill sooner.
    bool per_thread = true;
    // Before 12.9, CUPTI could crash when refused a buffer.
    bool may_refuse = true;
  };

  // CUPTI returns a thread's buffers in order, so one record whose work has not ended keeps all later ones back.
  enum class Backlog : uint8_t { kNone, kBearable, kTooMuch };

  ~Buffers();

  void set_policy(Policy policy) { policy_ = policy; }

  // Returns no buffer once the budget is spent; CUPTI then counts its records as dropped.
  Buffer lend(uint64_t now = now_ns());
  // Ignores a buffer that another profiler lent.
  void take_back(uint8_t* data);

  size_t lent() const;
  // Rises with each buffer lent or taken back.
  uint64_t traffic() const;
  Backlog backlog(uint64_t now) const;
  // Whether as much is lent as makes a backlog too much, if it lasts.
  bool is_at_limit() const;
  // When this backlog first had a buffer refused, or else `now`.
  uint64_t first_refusal_or(uint64_t now) const;

 private:
  struct Loan {
    size_t size;
    std::thread::id thread;
  };
  // What a thread has asked for since one of its buffers last came back.
  struct Requests {
    uint64_t count = 0;
    uint64_t first_at = 0;
    uint64_t last_at = 0;
  };

  size_t next_size() const;

  mutable std::mutex mutex_;
  Policy policy_;
  std::unordered_map<uint8_t*, Loan> lent_;
  std::unordered_map<std::thread::id, Requests> unreturned_;
  std::vector<uint8_t*> spare_;
  size_t lent_bytes_ = 0;
  uint64_t traffic_ = 0;
  uint64_t refused_at_ = UINT64_MAX;
  uint64_t had_room_at_ = 0;  // The last loan that began below the largest backlog.
};

}  // namespace gpuprof::cuda
