#pragma once

#include <array>
#include <memory>
#include <vector>

#include "core/busy.h"
#include "core/counters.h"
#include "core/graph_plan.h"

namespace gpuprof {

// Places kernels and replays in each device's busy time, and credits their rows
// and the timeline with the part that was theirs.
class DeviceTime {
 public:
  explicit DeviceTime(Counters& counters) : counters_(counters) { replays_.reserve(BusyTime::kMaxPending); }

  void add_kernel(uint32_t device, Row row, Span span) { add(device, span, row); }
  void add_replay(const std::shared_ptr<GraphPlan>& plan, Span span);

  // Credits everything added so far.
  void merge();
  // Counts the gaps that no late record is expected to fill; all of them if `last`.
  void retire(uint64_t now, bool last);

  // When the latest of the merged work ended.
  uint64_t latest_end() const;
  uint64_t first_gap(uint32_t device, uint64_t from, uint64_t length) { return of(device).first_gap(from, length); }

  // The sink of BusyTime::merge.
  void busy(uint32_t owner, Span span) {
    if (owner >= kFirstReplay) return replays_[owner - kFirstReplay]->share_busy(span);
    counters_.add_slices(owner, span);
  }
  void overlap(uint32_t owner, uint64_t ns) {
    if (owner >= kFirstReplay) return replays_[owner - kFirstReplay]->share_overlap(ns);
    counters_.kernels[owner].overlap_ns += ns;
  }

 private:
  // An interval's owner is a kernel row, or this plus a place in replays_.
  static constexpr uint32_t kFirstReplay = GPUPROF_MAX_KERNELS;

  BusyTime& of(uint32_t device) {
    if (!devices_[device]) devices_[device] = std::make_unique<BusyTime>(counters_.device(device));
    return *devices_[device];
  }
  void add(uint32_t device, Span span, uint32_t owner) {
    BusyTime& busy = of(device);
    busy.add(span, owner);
    if (busy.full()) merge();
  }

  Counters& counters_;
  std::array<std::unique_ptr<BusyTime>, GPUPROF_MAX_DEVICES> devices_;
  std::vector<std::shared_ptr<GraphPlan>> replays_;
};

}  // namespace gpuprof
