// When twins are made and launched, without a driver.
#include "cuda/twins.h"

#include <unistd.h>

#include "cuda/sample_schedule.h"
#include "test/harness/check.h"

namespace gpuprof::test {
namespace {

TEST(twins_are_not_made_once_they_have_used_up_their_time) {
  cuda::Vendor vendor;
  vendor.cuThreadExchangeStreamCaptureMode = [](uint32_t*) { return cuda::kSuccess; };
  vendor.cuGraphDestroy = [](cuda::Handle) { return cuda::kSuccess; };
  vendor.cuGraphClone = [](cuda::Handle*, cuda::Handle) {
    sleep(3);
    return cuda::kSuccess;
  };
  cuda::GraphKind kind(vendor);
  cuda::Twins twins(vendor, kind);
  twins.set_time_share(0.005);
  CHECK(twins.clone(nullptr, 1) != nullptr);
  CHECK(twins.clone(nullptr, 1) == nullptr);
  CHECK(twins.can_afford(now_ns() + 3600 * kSecond));
}

PROPERTY(schedule_samples_its_share_of_launches, 50) {
  constexpr uint64_t kLaunches = 20000;
  const uint64_t percent = random.between(1, 100);
  cuda::SampleSchedule schedule(static_cast<double>(percent) / 100);
  uint64_t samples = 0;
  for (uint64_t launch = 0, now = kSecond; launch < kLaunches; launch++, now += random.between(1, kMillisecond)) {
    const bool due = schedule.due(now);
    schedule.launched(due, now);
    samples += due ? 1 : 0;
  }
  CHECK_LE(kLaunches * percent * 9 / 1000, samples);
  CHECK_LE(samples, kLaunches * percent * 11 / 1000);
}

TEST(schedule_gives_a_rarely_used_graph_a_sample_a_minute) {
  cuda::SampleSchedule schedule(0.01);
  schedule.launched(true, kSecond);
  schedule.launched(true, kSecond);
  CHECK(!schedule.due(60 * kSecond));
  CHECK(schedule.due(61 * kSecond));
}

}  // namespace
}  // namespace gpuprof::test
