#pragma once

#include <algorithm>
#include <optional>

#include "light/work.h"

namespace gpuprof::light {

constexpr int64_t kQueuedCost = 3000;
constexpr int64_t kIdleCost = 3000;
constexpr int64_t kNodeCost = 2500;
constexpr int64_t kShortestKernel = 1000;

// How long the work between two events took. Empty if the host was held up there for too long to tell.
inline std::optional<uint64_t> work_within(const Bracket& bracket, int64_t between_events) {
  constexpr int64_t kUsualHostTime = 40 * kMicrosecond;
  if (bracket.queued) return std::max(between_events - kQueuedCost, kShortestKernel);
  // The GPU was idle, and waited for the launch. A cold one hands the work over at its very end.
  const int64_t doubt = (bracket.cold ? 0 : int64_t{bracket.launching_ns}) + bracket.closing_ns;
  if (doubt > kUsualHostTime && doubt > between_events / 20) return std::nullopt;
  return std::max(between_events - bracket.launching_ns - kIdleCost, kShortestKernel);
}

// The same between two events of a twin.
inline uint64_t node_within(int64_t between_events) { return std::max(between_events - kNodeCost, kShortestKernel); }

}  // namespace gpuprof::light
