#include "cuda/running_replays.h"

#include <algorithm>

namespace gpuprof::cuda {
namespace {

constexpr size_t kMaxReplayingStreams = 1024;

}  // namespace

void RunningReplays::add(Handle context, const Stream& stream, Shared ended) {
  const std::lock_guard<std::mutex> lock(mutex_);
  for (Latest& latest : latest_) {
    if (latest.context == context && latest.stream == stream) return latest.ended.swap(ended);
  }
  if (latest_.size() < kMaxReplayingStreams) latest_.push_back({context, stream, std::move(ended)});
}

bool RunningReplays::any() {
  const GraphGate::Stay stay(asking_, asking_.enter());
  const OwnCalls own(vendor_);
  for (;;) {
    Shared ended;
    {
      const std::lock_guard<std::mutex> lock(mutex_);
      if (latest_.empty()) return false;
      ended = latest_.back().ended;
    }
    if (vendor_.cuEventQuery(ended->handle()) == kNotReady) return true;
    const std::lock_guard<std::mutex> lock(mutex_);
    const auto asked = std::find_if(latest_.begin(), latest_.end(), [&](const Latest& l) { return l.ended == ended; });
    if (asked == latest_.end()) return true;  // Another replay has taken its place.
    latest_.erase(asked);
  }
}

void RunningReplays::forget() {
  const GraphGate::Stay stay(asking_, asking_.enter_alone());
  std::vector<Latest> dropped;
  const std::lock_guard<std::mutex> lock(mutex_);
  dropped.swap(latest_);
}

}  // namespace gpuprof::cuda
