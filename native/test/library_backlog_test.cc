// The built library, when CUPTI keeps records back.
#include "test/harness/check.h"
#include "test/harness/load.h"

namespace gpuprof::test {
namespace {

TEST(backlog_behind_a_long_kernel_is_named_and_then_arrives_whole) {
  Load load(script("stream 1; kernel long 9s; stream 0; for 10s; kernel a 10us; sleep 5ms; end; stats"),
            {"GPUPROF_CUDA_RESUME_SECONDS=1"});
  const Tables during = load.await([](const Tables& now) { return now.header.state == GPUPROF_STATE_DEGRADED; });
  CHECK_HAS(during.header.reason, "behind GPU work that has not ended");
  CHECK(during.header.work_until_ns != 0);
  const Tables got = load.finish();
  CHECK_EQ(got.header.state, GPUPROF_STATE_OK);
  CHECK_EQ(got.header.work_until_ns, 0U);
  CHECK_EQ(got.eager("long").timing.total_ns, 9 * kSecond);
  CHECK_EQ(got.eager("a").timing.calls + 1, load.stat("kernels"));
}

// Filling the buffers is too slow under a sanitizer.
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
constexpr uint64_t kFlood = 500'000;
constexpr const char* kPersistentKernel = "stream 1; kernel stays 3600s; stream 0;";
constexpr const char* kLostReplay = "spoil unfinished; replay old;";

// Fills the buffers behind some work. After `await-stdin` it goes on with old and new graphs.
Lines flood_behind(const std::string& work) {
  return script("capture old; kernel node 1us; end;" + work + "repeat " + std::to_string(kFlood) +
                "; kernel a 1ns; end; await-stdin; capture new; kernel node 1us; end;"
                "repeat 200; kernel later 1us; replay old; replay new; end; sync-stream; stats; exit 0");
}

// Returns whether tracing was stopped too.
bool gives_up_behind(const std::string& work, const std::string& version) {
  Load load(flood_behind(work), {"STANDIN_CUPTI_VERSION=" + version});
  load.await([](const Tables& now) { return strstr(now.header.reason, "recording has ended") != nullptr; });
  const Tables got = load.finish();
  CHECK((got.header.flags & GPUPROF_FLAG_UNOBSERVED) != 0);
  CHECK_LE(kFlood / 2, got.eager("a").timing.calls);
  CHECK_EQ(got.header.records.seen, got.eager("a").timing.calls + got.header.records.invalid);
  CHECK_LE(1U, got.header.records.invalid);
  const bool stopped = strstr(got.header.reason, "cannot be stopped safely") == nullptr;
  // Attaching switches once, as does stopping, and each sample twice.
  CHECK_EQ(load.stat("switches") != 0 && load.stat("switches") % 2 == 0, stopped);
  return stopped;
}

TEST(backlog_behind_a_persistent_kernel_stops_tracing) { CHECK(gives_up_behind(kPersistentKernel, "130001")); }

TEST(backlog_behind_a_lost_replay_stops_tracing) { CHECK(gives_up_behind(kLostReplay, "26")); }

uint64_t unobserved_as_recording_ends(const Load& load) {
  return load.await([](const Tables& now) { return (now.header.flags & GPUPROF_FLAG_UNOBSERVED) != 0; })
      .devices.at(0)
      .unobserved_ns;
}

TEST(backlog_leaves_no_idle_time_while_cupti_is_slow_to_stop) {
  const Load load(flood_behind(kPersistentKernel), {"STANDIN_CUPTI_STOP_MS=3000"});
  CHECK_LE(2 * kSecond, unobserved_as_recording_ends(load));
}

TEST(backlog_leaves_no_idle_time_once_buffers_are_refused) {
  const Load load(script(std::string(kPersistentKernel) +
                         "for 4s; kernel a 1ns; sleep 5ms; end; await-stdin; stall 8s; sleep 1s;"
                         "repeat 1000000; kernel a 1ns; end; await-stdin; exit 0"));
  load.await([](const Tables& now) { return now.header.work_until_ns != 0; });
  load.proceed();
  CHECK_LE(2 * kSecond, unobserved_as_recording_ends(load));
}

TEST(backlog_does_not_stop_tracing_among_conditional_graphs) {
  const std::string conditional = "capture g; conditional 1; kernel node 1us; end; end;";
  CHECK(!gives_up_behind(conditional + kPersistentKernel, "130001"));
}

TEST(backlog_does_not_stop_tracing_among_graphs_that_cannot_be_read) {
  CHECK(!gives_up_behind("spoil unfinished; kernel lost 1us;", "21"));
}

TEST(backlog_does_not_stop_a_cupti_that_would_wait_for_a_persistent_kernel) {
  CHECK(!gives_up_behind(kPersistentKernel, "26"));
  CHECK(!gives_up_behind(std::string("threads 1; kernel stays 3600s; end;") + kLostReplay, "26"));
  CHECK(!gives_up_behind(std::string("drop 1;") + kPersistentKernel + kLostReplay, "26"));
}

TEST(backlog_does_not_stop_a_cupti_that_would_wait_for_a_persistent_graph) {
  const std::string graph = "capture g; kernel stays 3600s; end; stream 1; replay g; stream 0;";
  CHECK(!gives_up_behind(graph, "26"));
  CHECK(!gives_up_behind(graph + "retain-context; release-context;", "26"));
  CHECK(!gives_up_behind("fault refuses-events;" + graph, "26"));
}
#endif

void check_all_replays_arrive_before_exit(const std::string& loop) {
  const Load load(script("capture g; kernel node 2ms; end; repeat 800;" + loop + "; end; await-stdin"),
                  {"STANDIN_CUPTI_VERSION=27"});
  const Tables got = load.await([](const Tables& now) { return now.all_graphs().timing.calls == 800; });
  CHECK_EQ(got.header.records.invalid, 0U);
}

TEST(cupti_12_is_not_flushed_during_replays_that_are_awaited) {
  check_all_replays_arrive_before_exit("replay g; sync-stream");
}

TEST(cupti_12_is_not_flushed_during_replays_that_are_queued) { check_all_replays_arrive_before_exit("replay g"); }

Lines whole_graphs_on_cupti_12() { return {"STANDIN_CUPTI_VERSION=27", "GPUPROF_CUDA_GRAPH_TRACE=graph"}; }

// Like a busy engine, it queues each step before it waits for the one before.
std::string overlapped_steps(const std::string& loop, const std::string& beside) {
  const std::string step = "replay g;" + beside;
  return "capture g; kernel node 20ms; end;" + step + "event even;" + loop + ";" + step +
         "event odd; sync-event even;" + step + "event even; sync-event odd; end;";
}

TEST(cupti_12_is_given_a_gap_between_replays_that_leave_none) {
  const Load load(script(overlapped_steps("for 3600s", "")), whole_graphs_on_cupti_12());
  const Tables got = load.await([](const Tables& now) { return now.all_graphs().timing.calls >= 150; });
  CHECK_EQ(got.header.state, GPUPROF_STATE_OK);
  CHECK_EQ(got.header.records.invalid, 0U);
}

void check_no_idle_time_between_flushes(const std::string& behind_each_replay) {
  const Load load(script(overlapped_steps("for 3600s", behind_each_replay)), whole_graphs_on_cupti_12());
  int readings = 0, far_ahead = 0;
  load.await([&](const Tables& now) {
    if (now.all_graphs().timing.calls < 20) return false;
    const uint64_t observed_until = now.header.work_until_ns != 0 ? now.header.work_until_ns : now.header.published_ns;
    readings++;
    if (observed_until > now.devices.at(0).last_ns + 150 * kMillisecond) far_ahead++;
    return now.all_graphs().timing.calls >= 150;
  });
  CHECK_LE(far_ahead, readings / 4);
}

TEST(cupti_12_shows_no_idle_time_between_flushes_that_are_far_apart) {
  check_no_idle_time_between_flushes("kernel sample 2ms;");
}

TEST(cupti_12_shows_no_idle_time_when_a_flush_leaves_a_buffer_behind) {
  check_no_idle_time_between_flushes("kernel sample 20ms;");
}

TEST(cupti_12_names_a_takeover_among_replays_that_leave_no_gap) {
  const Load load(script("both; sleep 2s; takeover; end;" + overlapped_steps("for 3600s", "") + "end"),
                  whole_graphs_on_cupti_12());
  const Tables got = load.await([](const Tables& now) { return (now.header.flags & GPUPROF_FLAG_UNOBSERVED) != 0; });
  CHECK_HAS(got.header.reason, "another profiler");
  const gpuprof_device& device = got.devices.at(0);
  CHECK_LE(got.header.published_ns - device.last_ns, 20 * kSecond);
  CHECK_LE(got.header.published_ns - device.unobserved_ns, device.last_ns + 2 * kSecond);
}

TEST(cupti_12_loses_no_replay_when_buffers_fill) {
  const Load load(script(overlapped_steps("repeat 50", "repeat 2000; kernel a 1ns; end;") + "await-stdin"),
                  whole_graphs_on_cupti_12());
  const Tables got = load.await([](const Tables& now) { return now.header.records.seen == 101UL * 2001; });
  CHECK_EQ(got.header.records.invalid, 0U);
  CHECK_EQ(got.all_graphs().timing.total_ns, 101 * (20 * kMillisecond));
}

TEST(cupti_12_that_cannot_be_flushed_says_so_and_blames_no_profiler) {
  Load load(script("capture g; kernel node 100ms; end; repeat 80; replay g; end"), whole_graphs_on_cupti_12());
  const Tables during = load.await([](const Tables& now) { return now.header.state == GPUPROF_STATE_DEGRADED; });
  CHECK_HAS(during.header.reason, "while a graph runs");
  CHECK(during.header.work_until_ns != 0);
  const Tables got = load.finish();
  CHECK_EQ(got.header.state, GPUPROF_STATE_OK);
  CHECK_EQ(got.all_graphs().timing.total_ns, 8 * kSecond);
}

TEST(cupti_12_follows_replays_across_threads_streams_and_contexts) {
  const std::string round = "capture g; kernel node 1ms; end; repeat 100; replay g; destroy-stream; end;";
  const Tables got =
      Load(script("repeat 3; threads 3;" + round + "end; reset-context; end"), whole_graphs_on_cupti_12()).finish();
  CHECK_EQ(got.all_graphs().timing.calls, 900U);
  CHECK_EQ(got.header.state, GPUPROF_STATE_OK);
}

}  // namespace
}  // namespace gpuprof::test
