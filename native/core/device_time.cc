#include "core/device_time.h"

namespace gpuprof {

void DeviceTime::add_replay(const std::shared_ptr<GraphPlan>& plan, Span span) {
  if (replays_.size() == BusyTime::kMaxPending) merge();
  replays_.push_back(plan);
  add(plan->row().device, span, kFirstReplay + static_cast<uint32_t>(replays_.size() - 1));
}

void DeviceTime::merge() {
  for (const auto& device : devices_) {
    if (device) counters_.records.late += device->merge(*this);
  }
  // Counted here, so that the calls and the time of a replay are estimated from the same samples.
  for (const auto& plan : replays_) plan->count_calls();
  replays_.clear();
}

void DeviceTime::retire(uint64_t now, bool last) {
  for (const auto& device : devices_) {
    if (device) device->retire(last ? UINT64_MAX : now - 2 * kSecond, now - 60 * kSecond);
  }
}

uint64_t DeviceTime::latest_end() const {
  uint64_t latest = 0;
  for (const auto& device : devices_) {
    if (device) latest = std::max(latest, device->latest_end());
  }
  return latest;
}

}  // namespace gpuprof
