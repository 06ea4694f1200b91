#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>
#include <vector>

#include "standin/rocm/runtime.h"

namespace standin::rocm {

// A record at its real size, of which the library declares the start.
union Payload {
  api::Timed timed;
  api::KernelRecord kernel;
  api::CopyRecord copy;
  uint8_t bytes[184];
};

// A lossless buffer of two halves. One fills while the SDK's thread shows the other to the tool.
class Buffer {
 public:
  struct Settings {
    size_t bytes = 0;
    size_t watermark = 0;
    api::BufferCallback callback = nullptr;
  };

  explicit Buffer(Settings settings);
  ~Buffer();

  // Blocks while both halves are full.
  void add(const Payload& payload);
  // Returns when the tool has seen all that was added.
  void flush();
  void drop(uint64_t records);
  // The next delivery takes this long.
  void stall(uint64_t ns);

 private:
  void swap_halves(std::unique_lock<std::mutex>& lock);
  void deliver();

  const Settings settings_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<Payload> filling_;
  std::vector<Payload> delivering_;
  bool busy_ = false;
  bool ending_ = false;
  uint64_t dropped_ = 0;
  uint64_t stall_ns_ = 0;
  std::thread thread_;
};

}  // namespace standin::rocm
