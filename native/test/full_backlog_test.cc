// Full mode, when CUPTI keeps records back.
#include "test/harness/check.h"
#include "test/harness/modes.h"

namespace gpuprof::test {
namespace {

TEST(backlog_behind_a_long_kernel_is_named_and_then_arrives_whole) {
  FullLoad load(script("stream 1; kernel long 9s; stream 0; for 10s; kernel a 10us; sleep 5ms; end; stats"));
  const Tables during = load.await([](const Tables& now) { return now.header.state == GPUPROF_STATE_DEGRADED; });
  CHECK_HAS(during.header.reason, "behind GPU work that has not ended");
  CHECK(during.header.work_until_ns != 0);
  const Tables got = load.finish();
  CHECK_EQ(got.header.state, GPUPROF_STATE_OK);
  CHECK_EQ(got.header.work_until_ns, 0U);
  CHECK_EQ(got.eager("long").timing.total_ns, 9 * kSecond);
  CHECK_EQ(got.eager("a").timing.calls + 1, load.stat("kernels"));
}

constexpr uint64_t kFlood = 500'000;
constexpr const char* kPersistentKernel = "stream 1; kernel stays 3600s; stream 0;";

// Fills the buffers behind some work. After `await-stdin` it goes on with old and new graphs.
Lines flood_behind(const std::string& work) {
  return script("capture old; kernel node 1us; end;" + work + "repeat " + std::to_string(kFlood) +
                "; kernel a 1ns; end; await-stdin; capture new; kernel node 1us; end;"
                "repeat 200; kernel later 1us; replay old; replay new; end; sync-stream; stats; exit 0");
}

// Returns whether tracing was stopped too.
bool gives_up_behind(const std::string& work, const std::string& version) {
  FullLoad load(flood_behind(work), {"STANDIN_CUPTI_VERSION=" + version});
  load.await([](const Tables& now) { return strstr(now.header.reason, "recording has ended") != nullptr; });
  const Tables got = load.finish();
  CHECK((got.header.flags & GPUPROF_FLAG_UNOBSERVED) != 0);
  CHECK_LE(kFlood / 2, got.eager("a").timing.calls);
  CHECK_EQ(got.header.records.seen, got.eager("a").timing.calls + got.header.records.invalid);
  CHECK_LE(1U, got.header.records.invalid);
  const bool stopped = strstr(got.header.reason, "cannot be stopped safely") == nullptr;
  CHECK_EQ(load.stat("tracing") == 0, stopped);
  return stopped;
}

SLOW_TEST(backlog_behind_a_persistent_kernel_stops_tracing) { CHECK(gives_up_behind(kPersistentKernel, "130001")); }

uint64_t unobserved_as_recording_ends(const Load& load) {
  return load.await([](const Tables& now) { return (now.header.flags & GPUPROF_FLAG_UNOBSERVED) != 0; })
      .devices.at(0)
      .unobserved_ns;
}

SLOW_TEST(backlog_leaves_no_idle_time_while_cupti_is_slow_to_stop) {
  const FullLoad load(flood_behind(kPersistentKernel), {"STANDIN_CUPTI_STOP_MS=3000"});
  CHECK_LE(2 * kSecond, unobserved_as_recording_ends(load));
}

SLOW_TEST(backlog_leaves_no_idle_time_once_buffers_are_refused) {
  const FullLoad load(script(std::string(kPersistentKernel) +
                             "for 4s; kernel a 1ns; sleep 5ms; end; await-stdin; stall 8s; sleep 1s;"
                             "repeat 1000000; kernel a 1ns; end; await-stdin; exit 0"));
  load.await([](const Tables& now) { return now.header.work_until_ns != 0; });
  load.proceed();
  CHECK_LE(2 * kSecond, unobserved_as_recording_ends(load));
}

SLOW_TEST(backlog_stops_a_cupti_whose_flush_would_never_return) {
  FullLoad load(flood_behind(kPersistentKernel), {"STANDIN_CUPTI_SWAMPED_MB=70"});
  const Tables got = load.await([](const Tables& now) { return (now.header.flags & GPUPROF_FLAG_UNOBSERVED) != 0; });
  CHECK_HAS(got.header.reason, "recording has ended for good, because CUPTI kept ever more records back");
  load.finish();
  CHECK_EQ(load.stat("tracing"), 0U);
}

SLOW_TEST(backlog_does_not_stop_a_cupti_that_would_wait_for_a_persistent_kernel) {
  CHECK(!gives_up_behind(kPersistentKernel, "26"));
  CHECK(!gives_up_behind("capture g; kernel stays 3600s; end; stream 1; replay g; stream 0;", "26"));
}

}  // namespace
}  // namespace gpuprof::test
