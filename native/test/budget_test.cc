#include "core/budget.h"

#include "core/clock.h"
#include "test/harness/check.h"

namespace gpuprof::test {
namespace {

PROPERTY(a_budget_on_a_work_clock_is_not_saved_up_in_pauses, 20) {
  constexpr double kShare = 0.001;
  constexpr uint64_t kBurst = kMillisecond, kCost = 100 * kMicrosecond, kTurn = 200 * kMillisecond, kTurns = 500;
  Budget budget(kShare, kBurst);
  WorkClock clock(10 * kMillisecond);
  uint64_t now = 1000 * kSecond, spent = 0;
  for (uint64_t turn = 0; turn < kTurns; turn++, now += random.between(0, 60 * kSecond)) {
    for (const uint64_t end = now + kTurn; now < end; now += random.between(1, 5 * kMillisecond)) {
      if (const uint64_t worked = clock.at(now); budget.can_afford(worked)) {
        budget.charge(kCost, worked);
        spent += kCost;
      }
    }
  }
  const double share = static_cast<double>(spent) / (kTurns * kTurn);
  CHECK(share > kShare && share < 1.1 * kShare);
}

}  // namespace
}  // namespace gpuprof::test
