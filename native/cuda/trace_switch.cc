#include "cuda/trace_switch.h"

#include <chrono>

#include "core/clock.h"

namespace gpuprof::cuda {
namespace {

// A window lasts about 2 µs a node.
constexpr uint64_t kLaunchPatience = 20 * kMillisecond;
constexpr uint64_t kBuildPatience = 200 * kMillisecond;
// Launches that were under way when the watch began have ended by then, unless they are blocked.
constexpr uint64_t kWatchLead = kMillisecond;
constexpr uint64_t kWatchLinger = 100 * kMillisecond;

}  // namespace

bool TraceSwitch::wait_for_window(std::unique_lock<std::mutex>& lock, uint64_t limit_ns) {
  const auto closed = [&] { return window_ == Tracing::kWhole; };
  return closed() || window_closed_.wait_for(lock, std::chrono::nanoseconds(limit_ns), closed);
}

TraceSwitch::Launch TraceSwitch::begin_launch(Tracing wanted) {
  std::unique_lock<std::mutex> lock(mutex_);
  const bool closed = wait_for_window(lock, kLaunchPatience);
  const bool alone = launching_++ == 0 && building_ == 0;
  if (!closed) return {kinds_, false};
  const bool no_eager = watch_ != 0 && eager_launching_ == 0;
  if (wanted == Tracing::kWhole || !alone || (wanted == Tracing::kNone && !no_eager)) return {Tracing::kWhole, false};
  window_ = wanted;
  lock.unlock();
  return {open_window(wanted) ? wanted : Tracing::kWhole, true};
}

bool TraceSwitch::open_window(Tracing wanted) {
  const std::lock_guard<std::mutex> lock(kinds_mutex_);
  if (building_ != 0 || vendor_.cuptiActivityDisable(kWholeGraphs) != kSuccess) return false;
  kinds_ = wanted;
  if (wanted == Tracing::kNodes || vendor_.cuptiActivityDisable(kKernels) == kSuccess) return true;
  restore_kinds();
  return false;
}

void TraceSwitch::restore_kinds() {
  if (kinds_ == Tracing::kNone) vendor_.cuptiActivityEnable(kKernels);
  vendor_.cuptiActivityEnable(kWholeGraphs);
  kinds_ = Tracing::kWhole;
}

void TraceSwitch::end_launch(Launch launch) {
  if (launch.owns_window) {
    const std::lock_guard<std::mutex> lock(kinds_mutex_);
    if (kinds_ != Tracing::kWhole) restore_kinds();
  }
  const std::lock_guard<std::mutex> lock(mutex_);
  launching_--;
  if (!launch.owns_window) return;
  window_ = Tracing::kWhole;
  window_closed_.notify_all();
}

void TraceSwitch::begin_build(bool instantiates) {
  std::unique_lock<std::mutex> lock(mutex_);
  building_++;
  const bool closed = wait_for_window(lock, kBuildPatience);
  lock.unlock();
  // Even with no window of ours, another profiler may have turned the kind off.
  if (closed && !instantiates) return;
  const std::lock_guard<std::mutex> kinds(kinds_mutex_);
  restore_kinds();
}

void TraceSwitch::end_build() { building_--; }

uint64_t TraceSwitch::begin_eager() {
  eager_seen_.fetch_add(1, std::memory_order_relaxed);
  std::unique_lock<std::mutex> lock(mutex_);
  if (window_ == Tracing::kNone && !wait_for_window(lock, kLaunchPatience) && kinds_ == Tracing::kNone) lost_++;
  if (watch_ != 0) eager_launching_++;
  return watch_;
}

void TraceSwitch::end_eager(uint64_t watch) {
  const std::lock_guard<std::mutex> lock(mutex_);
  if (watch != 0 && watch == watch_) eager_launching_--;
}

bool TraceSwitch::watch_eager(uint64_t now) {
  std::unique_lock<std::mutex> lock(mutex_);
  watch_asked_ = now;
  if (watch_changing_) return false;
  if (watch_ != 0) return now >= watch_ + kWatchLead;
  watch_ = now;
  eager_launching_ = 0;
  watch_changing_ = true;
  lock.unlock();
  watch_calls(vendor_, Call::kEagerLaunch, true);
  lock.lock();
  watch_changing_ = false;
  return false;
}

void TraceSwitch::stop_watching_if_unasked(uint64_t now) {
  std::unique_lock<std::mutex> lock(mutex_);
  if (watch_ == 0 || watch_changing_ || window_ == Tracing::kNone || now < watch_asked_ + kWatchLinger) return;
  watch_ = 0;
  watch_changing_ = true;
  lock.unlock();
  watch_calls(vendor_, Call::kEagerLaunch, false);
  lock.lock();
  watch_changing_ = false;
}

}  // namespace gpuprof::cuda
