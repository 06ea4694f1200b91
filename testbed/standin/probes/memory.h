// GPU memory, contexts and captures, as far as reading device probes needs them. The host stands in for the GPU.
// One file of each stand-in includes this, and gives it the vendor's names.
#pragma once

#include <sys/mman.h>

#include <cstring>
#include <map>
#include <utility>

#include "probes/gpu_api.h"
#include "standin/driver/work.h"
#include "standin/gpus.h"

namespace standin::probes {

using namespace gpuprof::probes;

constexpr Result kInvalidValue = 1;
constexpr Result kOutOfMemory = 2;

inline thread_local int current = -1;

class Memory {
 public:
  // `capture_mode` gives the calling thread's.
  explicit Memory(uint32_t (*capture_mode)()) : capture_mode_(capture_mode) {}

  // What the workload does: `use`, `reset`, `begin-capture`, `end-capture`, `exhaust` or `hang`.
  void act(std::string_view action, int device) {
    const Lock lock(mutex_);
    if (action == "use") used_[current = device] = true;
    captures_ += static_cast<int>(action == "begin-capture") - static_cast<int>(action == "end-capture");
    exhausted_ |= action == "exhaust";
    hung_ |= action == "hang";
    if (action != "reset") return;
    used_[device] = false;
    for (auto it = objects_.begin(); it != objects_.end();) {
      if (it->second.device == device) munmap(it->first, it->second.bytes);
      it = it->second.device == device ? objects_.erase(it) : std::next(it);
    }
  }

  template <class Pointer>
  Result allocate(Pointer* made, size_t bytes) {
    const Lock lock = unsafe_call();
    if (exhausted_) return kOutOfMemory;
    void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memset(memory, 0xa5, bytes);
    objects_[memory] = {current, bytes, ++ids_};
    *made = static_cast<Pointer>(memory);
    return kSuccess;
  }

  Result create_stream(Handle* stream, uint32_t flags) {
    if (flags != kStreamNonBlocking) crash("a stream is ordered with the workload's default stream");
    return allocate(stream, 1);
  }

  // The words move only when the stream is asked after for the second time.
  Result copy(uint64_t* to, uint64_t* from, size_t bytes) {
    const Lock lock(mutex_);
    if (find(to).bytes < bytes || find(from).bytes < bytes) crash("a copy runs past its memory");
    copies_[current] = {to, from, bytes / sizeof *to, false};
    return kSuccess;
  }

  Result query() {
    const Lock lock = unsafe_call();
    Copy& copy = copies_[current];
    if (!std::exchange(copy.asked, true) || hung_) return kNotReady;
    while (copy.words > 0)
      copy.words--, copy.to[copy.words] = __atomic_load_n(copy.from + copy.words, __ATOMIC_RELAXED);
    return kSuccess;
  }

  template <class Id>
  Result attribute(Id* id, uint32_t which, void* memory) {
    const Lock lock(mutex_);
    const auto found = objects_.find(memory);
    if (which != kBufferId || found == objects_.end()) return kInvalidValue;
    *id = found->second.id;
    return kSuccess;
  }

 private:
  using Lock = std::unique_lock<std::mutex>;
  struct Object {
    int device;
    size_t bytes;
    uint32_t id;
  };
  struct Copy {
    uint64_t *to, *from;
    size_t words;
    bool asked;
  };

  Lock unsafe_call() {
    Lock lock(mutex_);
    if (captures_ != 0 && capture_mode_() != kCaptureRelaxed) crash("a call spoilt a capture in global mode");
    if (current < 0 || !used_[current]) crash("a context was made or used on a GPU that the workload does not use");
    return lock;
  }

  const Object& find(void* memory) const {
    const auto found = objects_.find(memory);
    if (found == objects_.end() || found->second.device != current) crash("memory was used outside its context");
    return found->second;
  }

  uint32_t (*const capture_mode_)();
  std::mutex mutex_;
  std::map<void*, Object> objects_;
  std::map<int, Copy> copies_;
  std::map<int, bool> used_;
  uint32_t ids_ = 0;
  int captures_ = 0;
  bool exhausted_ = false;
  bool hung_ = false;
};

}  // namespace standin::probes
