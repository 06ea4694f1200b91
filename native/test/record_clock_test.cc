#include "cuda/records.h"
#include "test/harness/check.h"

namespace gpuprof::test {
namespace {

constexpr uint64_t kAttached = 100000 * kSecond;
constexpr uint64_t kTick = 200 * kMillisecond;

PROPERTY(record_clock_follows_a_step_of_the_wall_clock, 50) {
  RecordClock clock(kAttached);
  const uint64_t now = kAttached + 10 * kSecond;
  clock.synchronise({now, now, now});
  const uint64_t size = random.between(20 * kSecond, 9000 * kSecond);
  const uint64_t step = random.one_in(2) ? size : -size;
  const uint64_t later = now + kTick;
  clock.synchronise({later, later + step, later});
  CHECK_EQ(clock.place(now - 50, now).start, now - 50);
  CHECK_EQ(clock.place(later + step - 50, later + step).start, later - 50);
}

TEST(record_clock_refuses_a_clock_of_another_rate_until_it_keeps_time) {
  RecordClock clock(kAttached);
  uint64_t now = kAttached;
  for (int tick = 0; tick < 3; tick++, now += kTick) clock.synchronise({now, 3 * now, now});
  const uint64_t cycles = 3 * (now - kTick);
  CHECK(clock.unsteady());
  CHECK_EQ(clock.place(cycles - 300, cycles).end, 0U);
  for (int tick = 0; tick < 2; tick++, now += kTick) clock.synchronise({now, now, now});
  CHECK_EQ(clock.place(now - kTick - 100, now - kTick).length(), 100U);
}

}  // namespace
}  // namespace gpuprof::test
