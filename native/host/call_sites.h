#pragma once

#include <mutex>

#include "core/budget.h"
#include "core/clock.h"
#include "core/texts.h"
#include "host/stack_reader.h"

namespace gpuprof::host {

// Reads the stack of a thread that is launching, on that thread. That holds the launch up, so it has budgets.
class CallSites {
 public:
  enum Occasion : uint8_t { kFirstLaunch, kLaterLaunch, kCapture };

  CallSites(const Python& python, StackCounts& counts, Texts& texts)
      : python_(python), reader_(python, counts), texts_(texts) {}

  void enable() { enabled_ = python_.is_readable(); }
  bool enabled() const { return enabled_; }

  // Empty if it was not read. A thread that runs no Python has kNoText.
  std::optional<TextId> read_own(Occasion occasion);

 private:
  const Python& python_;
  std::mutex mutex_;
  StackReader reader_;
  Texts& texts_;
  bool enabled_ = false;
  WorkClock clock_{10 * kMillisecond};
  // By occasion. An engine captures tens of thousands of launches as it starts.
  std::array<Budget, 3> budgets_{{{0.0003, 200 * kMillisecond}, {0.0007, 5 * kMillisecond}, {0.001, 10 * kSecond}}};
};

}  // namespace gpuprof::host
