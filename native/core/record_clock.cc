#include "core/record_clock.h"

namespace gpuprof {
namespace {

// CUPTI interpolates GPU time, so a record may end slightly in the future.
constexpr uint64_t kTolerance = 20 * kMillisecond;
constexpr uint64_t kSteadyFor = 150 * kMillisecond;

}  // namespace

void RecordClock::synchronise(ClockReading reading) {
  const auto [before, vendor, after] = reading;
  latest_ = after + kTolerance;
  if (vendor == 0) return;
  if (const uint64_t expected = vendor + offset_; expected + kTolerance >= before && expected <= after + kTolerance) {
    if (before < stepped_at_ + kSteadyFor) return;
    stepped_at_ = 0;
    unsteady_ = false;
    return;
  }
  unsteady_ = stepped_at_ != 0;
  stepped_at_ = after;
  offset_before_step_ = offset_;
  offset_ = before + (after - before) / 2 - vendor;
}

}  // namespace gpuprof
