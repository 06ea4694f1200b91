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

// A window whose own launch is blocked holds the others up once, not at each of their launches.
bool TraceSwitch::wait_to_launch(std::unique_lock<std::mutex>& lock) {
  if (!window_outwaited_) window_outwaited_ = !wait_for_window(lock, kLaunchPatience);
  return !window_outwaited_;
}

TraceSwitch::Launch TraceSwitch::begin_launch(Tracing wanted) {
  std::unique_lock<std::mutex> lock(mutex_);
  const bool closed = wait_to_launch(lock);
  launching_++;
  if (!closed) {
    lock.unlock();
    return {kinds_in_open_window(), false};
  }
  if (wanted == Tracing::kWhole || !may_switch_to(wanted)) return {Tracing::kWhole, false};
  window_ = wanted;
  lock.unlock();
  return {open_window(wanted) ? wanted : Tracing::kWhole, true};
}

// For a launch that has outwaited a window and is counted as in progress. The window's owner
// has either switched already or will see that it is not alone, so the kinds can only go back to kWhole.
Tracing TraceSwitch::kinds_in_open_window() {
  const std::lock_guard<std::mutex> lock(kinds_mutex_);
  return kinds_;
}

// Call with mutex_ held, from a launch that is counted as in progress.
bool TraceSwitch::may_switch_to(Tracing wanted) const {
  return launching_ == 1 && building_ == 0 && (wanted != Tracing::kNone || (watch_ != 0 && eager_launching_ == 0));
}

bool TraceSwitch::open_window(Tracing wanted) {
  const std::lock_guard<std::mutex> lock(kinds_mutex_);
  // Asked again, since this thread may have been held up for longer than others wait.
  if (const std::lock_guard<std::mutex> counts(mutex_); !may_switch_to(wanted)) return false;
  if (vendor_.cuptiActivityDisable(kWholeGraphs) != kSuccess) return false;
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
  window_outwaited_ = false;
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
  const bool outwaited = window_ == Tracing::kNone && !wait_to_launch(lock);
  const uint64_t watch = watch_;
  if (watch != 0) eager_launching_++;
  lock.unlock();
  if (outwaited && kinds_in_open_window() == Tracing::kNone) lost_++;
  return watch;
}

void TraceSwitch::end_eager(uint64_t watch) {
  const std::lock_guard<std::mutex> lock(mutex_);
  if (watch != 0 && watch == watch_) eager_launching_--;
}

bool TraceSwitch::watch_eager(uint64_t now) {
  std::unique_lock<std::mutex> lock(mutex_);
  watch_asked_ = now;
  if (watch_changing_) return false;
  if (watch_ != 0) return now >= watch_complete_at_;
  watch_ = now;
  eager_launching_ = 0;
  watch_changing_ = true;
  lock.unlock();
  watch_calls(vendor_, Call::kEagerLaunch, true);
  lock.lock();
  watch_complete_at_ = now_ns() + kWatchLead;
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
