#include "cuda/running_replays.h"

#include <algorithm>

namespace gpuprof::cuda {
namespace {

constexpr size_t kMaxReplayingStreams = 1024;

}  // namespace

void RunningReplays::add(Handle context, const Stream& stream, Shared ended) {
  const std::lock_guard<std::mutex> lock(mutex_);
  for (Latest& latest : latest_) {
    if (ended && latest.context == context && latest.stream == stream) return latest.ended.swap(ended);
  }
  if (ended && latest_.size() < kMaxReplayingStreams) return latest_.push_back({context, stream, std::move(ended)});
  lost_track_ = true;
}

bool RunningReplays::is_running(const Latest& latest) const {
  const OwnCalls own(vendor_);
  return vendor_.cuEventQuery(latest.ended->handle()) == kNotReady;
}

bool RunningReplays::any() {
  const GraphGate::Stay stay(asking_, asking_.enter());
  const uint64_t outwaited = outwaited_;
  std::vector<Latest> asked;
  {
    const std::lock_guard<std::mutex> lock(mutex_);
    asked = latest_;
  }
  for (const Latest& one : asked) {
    if (outwaited_ != outwaited || is_running(one)) continue;
    const auto same = [&](const Latest& latest) { return latest.ended == one.ended; };
    const std::lock_guard<std::mutex> lock(mutex_);
    latest_.erase(std::remove_if(latest_.begin(), latest_.end(), same), latest_.end());
  }
  if (outwaited_ != outwaited) {
    for (const Latest& one : asked) one.ended->abandon();
  }
  const std::lock_guard<std::mutex> lock(mutex_);
  return !latest_.empty();
}

void RunningReplays::forget() {
  const GraphGate::Stay stay(asking_, asking_.enter_alone());
  if (!stay.alone()) outwaited_++;
  std::vector<Latest> dropped;
  {
    const std::lock_guard<std::mutex> lock(mutex_);
    dropped.swap(latest_);
  }
  if (std::any_of(dropped.begin(), dropped.end(), [&](const Latest& one) { return is_running(one); })) {
    lost_track_ = true;
  }
}

}  // namespace gpuprof::cuda
