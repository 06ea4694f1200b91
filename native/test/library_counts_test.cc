// The built library, injected into the stand-in workload: what it counts outside graphs.
#include <sys/wait.h>

#include <csignal>

#include "test/harness/check.h"
#include "test/harness/load.h"

namespace gpuprof::test {
namespace {

TEST(library_counts_all_of_a_short_program_exactly) {
  Load load({"repeat 10", "kernel gemm 1ms", "end", "kernel gemm 3ms", "copy htod 4096 10us", "copy peer 77 5us",
             "memset 512 2us", "device 1", "kernel norm 20us", "sync"},
            {"STANDIN_GPUS=2", "RANK=3"});
  const Tables got = load.finish();
  CHECK(load.output().empty());
  CHECK_EQ(got.header.state, GPUPROF_STATE_OK);
  CHECK_EQ(got.header.flags, GPUPROF_FLAG_ENDED);
  CHECK_HAS(got.header.tags, "process.rank=3\n");
  const gpuprof_timing gemm = got.eager("gemm").timing;
  CHECK_EQ(gemm.calls, 11U);
  CHECK_EQ(gemm.total_ns, 13 * kMillisecond);
  CHECK_EQ(gemm.min_ns, kMillisecond);
  CHECK_EQ(gemm.max_ns, 3 * kMillisecond);
  const gpuprof_device& first = got.devices.at(0);
  CHECK_EQ(first.busy_ns, 13 * kMillisecond);
  CHECK_EQ(first.copies[GPUPROF_COPY_HOST_TO_DEVICE].bytes, 4096U);
  CHECK_EQ(first.copies[GPUPROF_COPY_PEER_TO_PEER].bytes, 77U);
  CHECK_EQ(first.memsets[GPUPROF_MEMORY_DEVICE].bytes, 512U);
  CHECK_EQ(got.devices.at(1).busy_ns, 20 * kMicrosecond);
  CHECK_HAS(got.devices.at(1).uuid, "GPU-57a4d100-0000-4000-8000-000000000001");
}

TEST(library_shows_a_quiet_kernel_within_three_seconds_and_keeps_it_through_a_kill) {
  Load load({"init", "await-stdin", "kernel lone 1ms", "await-stdin"});
  load.await([](const Tables& now) { return now.header.published_ns > now.header.start_ns + kSecond; });
  load.proceed();
  load.await([](const Tables& now) { return now.eager("lone").timing.calls == 1; }, 3 * kSecond);
  kill(load.pid(), SIGKILL);
  CHECK(WIFSIGNALED(load.wait()));
  CHECK_EQ(load.segment().eager("lone").timing.calls, 1U);
  CHECK_EQ(load.segment().header.flags, 0U);
}

TEST(library_counts_dropped_and_invalid_records_and_uses_neither) {
  Load load({"kernel good 1ms", "spoil zero", "kernel bad 1ms", "spoil backwards", "kernel bad 1ms", "spoil future",
             "kernel bad 1ms", "spoil ancient", "kernel bad 1ms", "drop 3", "repeat 3", "kernel bad 1ms", "end"});
  const Tables got = load.finish();
  CHECK_EQ(got.header.records.seen, 5U);
  CHECK_EQ(got.header.records.invalid, 4U);
  CHECK_EQ(got.header.records.dropped, 3U);
  CHECK_EQ(got.eager().timing.calls, 1U);
  CHECK_EQ(got.devices.at(0).busy_ns, kMillisecond);
}

TEST(library_keeps_sixteen_thousand_kernels_apart) {
  const Tables got = Load({"kernels k 17000 1us"}).finish();
  CHECK_EQ(got.eager("k15999").timing.calls, 1U);
  CHECK_EQ(got.eager(GPUPROF_NAME_OTHER).timing.calls, 17000 - (got.kernels.size() - 1));
  CHECK_EQ(got.eager().timing.total_ns, 17000 * kMicrosecond);
}

TEST(library_times_host_waits_within_the_time_that_passed) {
  const Tables got = Load({"threads 3", "kernel long 400ms", "event done", "wait-event done",
                           "copy dtoh 8 1us pageable", "sync-event done", "sync-stream", "sync", "end"})
                         .finish();
  const gpuprof_waits& waits = got.header.waits;
  for (const gpuprof_timing& kind : waits.kinds) CHECK_EQ(kind.calls, 3U);
  CHECK_LE(200 * kMillisecond, waits.any_thread_ns);
  CHECK_LE(got.header.start_ns, got.header.first_wait_ns);
  CHECK_LE(waits.any_thread_ns, got.header.published_ns - got.header.first_wait_ns);
  CHECK_EQ(got.devices.at(0).kernel_ns, 1200 * kMillisecond);
  CHECK_LE(got.devices.at(0).busy_ns, got.header.published_ns - got.devices.at(0).first_ns);
}

TEST(library_gives_each_worker_a_segment) {
  Load load({"fork", "kernel one 1ms", "end", "fork", "kernel two 2ms", "end", "wait"});
  load.finish();
  const Lines paths = load.segment_paths();
  CHECK_EQ(paths.size(), 2U);
  const Tables first = read_segment(paths[0]);
  const Tables second = read_segment(paths[1]);
  CHECK_EQ(first.eager().timing.calls, 1U);
  CHECK_EQ(first.eager().timing.total_ns + second.eager().timing.total_ns, 3 * kMillisecond);
}

}  // namespace
}  // namespace gpuprof::test
