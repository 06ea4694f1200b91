#pragma once

#include <cstddef>
#include <cstdint>
#include <mutex>
#include <unordered_map>
#include <vector>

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

  void set_policy(Policy policy) { policy_ = policy; }

  // Returns no buffer once the budget is spent; CUPTI then counts its records as dropped.
  Buffer lend();
  // Ignores a buffer that another profiler lent.
  void take_back(uint8_t* data);

  size_t lent() const;
  // Rises with each buffer lent or taken back.
  uint64_t traffic() const;
  // Stops counting the buffers that CUPTI has handed to another profiler.
  void write_off();

 private:
  size_t next_size() const;

  mutable std::mutex mutex_;
  Policy policy_;
  std::unordered_map<uint8_t*, size_t> lent_;
  std::vector<uint8_t*> spare_;
  size_t lent_bytes_ = 0;
  uint64_t traffic_ = 0;
};

}  // namespace gpuprof::cuda
