// Trace windows in the stand-in workload.
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "test/harness/check.h"
#include "test/harness/modes.h"

namespace gpuprof::test {
namespace {

uint64_t in_a_while() { return read_clock(CLOCK_REALTIME) + 600 * kSecond; }

// Returns the request's path.
std::string begin_window(const LightLoad& load) {
  const uint64_t until = in_a_while();
  std::string request = load.ask_until(until);
  const Tables answered = load.await([&](const Tables& now) { return now.header.trace_window.request == until; });
  CHECK(answered.header.trace_window.refusal[0] == '\0');
  CHECK_EQ(answered.header.trace_window.end_ns, 0U);
  return request;
}

std::string next_refusal(const LightLoad& load) {
  const uint64_t until = in_a_while();
  load.ask_until(until);
  return load.await([&](const Tables& now) { return now.header.trace_window.request == until; })
      .header.trace_window.refusal;
}

void end_window(const LightLoad& load, const std::string& request) {
  CHECK(unlink(request.c_str()) == 0);
  load.await([](const Tables& now) { return now.header.trace_window.end_ns != 0; });
}

// One that it opened could be the target of the workload's dup2.
TEST(trace_window_goes_on_with_no_new_descriptor) {
  const LightLoad load("kernel a 1ms; sync; await-stdin");
  const std::string request = begin_window(load);
  const rlimit none{0, 0};
  CHECK(prlimit(load.pid(), RLIMIT_NOFILE, &none, nullptr) == 0);
  const uint64_t later = now_ns() + kSecond;
  const Tables got = load.await([&](const Tables& now) { return now.header.published_ns > later; });
  CHECK_EQ(got.header.trace_window.end_ns, 0U);
  end_window(load, request);
}

TEST(trace_window_measures_its_own_launches_and_no_others) {
  LightLoad load(
      "capture g; kernel in 2ms; end; repeat 3; await-stdin; idle 190ms; repeat 20; kernel a 1ms; replay g;"
      "end; sync; end; stats");
  const auto round = [&](uint64_t calls) {
    load.proceed();
    return load.await([&](const Tables& now) { return now.in_graphs("in").timing.calls == calls; });
  };
  const Tables before = round(20);
  const std::string request = begin_window(load);
  round(40);
  const Tables within = load.await([](const Tables& now) { return now.eager("in").sampled_calls == 20; });
  CHECK_EQ(within.eager("a").timing.calls, 40U);
  CHECK_EQ(within.eager("a").timing.total_ns - before.eager("a").timing.total_ns, 20 * kMillisecond);
  CHECK_EQ(within.eager("a").sampled_calls - before.eager("a").sampled_calls, 20U);
  CHECK_EQ(within.eager().estimated_ns, before.eager().estimated_ns);
  CHECK_EQ(within.eager("in").timing.total_ns, 40 * kMillisecond);
  CHECK_EQ(within.in_graphs().timing.total_ns, before.in_graphs().timing.total_ns);
  CHECK_EQ(within.devices.at(0).kernel_ns - before.devices.at(0).kernel_ns, 60 * kMillisecond);

  end_window(load, request);
  const Tables got = load.finish();
  CHECK_EQ(got.eager("a").timing.total_ns - got.eager("a").estimated_ns, 20 * kMillisecond);
  CHECK_NEAR(got.devices.at(0).kernel_ns, 180 * kMillisecond);
  CHECK_EQ(got.all_graphs().timing.calls, 60U);
  CHECK_EQ(load.stat("tracing"), 0U);
}

TEST(trace_window_measures_copies_and_counts_each_once) {
  LightLoad load("init; await-stdin; repeat 5; copy htod 100 3ms; memset 10 1ms; end; sync; await-stdin");
  const std::string request = begin_window(load);
  load.proceed();
  load.await([](const Tables& now) { return now.header.records.seen == 20; });
  end_window(load, request);
  const gpuprof_device device = load.finish().devices.at(0);
  const gpuprof_transfer& copies = device.copies[GPUPROF_COPY_HOST_TO_DEVICE];
  CHECK_EQ(copies.timing.calls, 5U);
  CHECK_EQ(copies.bytes, 500U);
  CHECK_EQ(copies.timing.total_ns, 15 * kMillisecond);
  CHECK_EQ(device.memsets[GPUPROF_MEMORY_DEVICE].timing.total_ns, 5 * kMillisecond);
}

TEST(trace_window_ends_at_a_conditional_graph_and_is_refused_from_then_on) {
  LightLoad load(
      "kernel a 1ms; await-stdin; capture g; kernel a 1ms; conditional 1; kernel b 1ms; end; end; await-stdin");
  begin_window(load);
  load.proceed();
  load.await([](const Tables& now) { return now.header.trace_window.end_ns != 0; });
  CHECK_HAS(next_refusal(load), "conditional nodes");
}

TEST(trace_window_starts_the_leak_at_the_next_graph_that_is_built) {
  LightLoad load(
      "capture g; kernel in 1us; end; kernel a 1ms; await-stdin; replay g; kernel a 1us; await-stdin;"
      "capture h; kernel in 1us; end; repeat 50; kernel a 1us; end; stats",
      {"GPUPROF_CUDA_GRAPH_TRACE=graph"});
  load.await([](const Tables& now) { return now.eager("a").timing.calls == 1; });
  const std::string request = begin_window(load);
  load.proceed();
  load.await([](const Tables& now) { return now.eager("a").timing.calls == 2; });
  end_window(load, request);
  const uint64_t launches = load.finish().header.leaked_bytes / 32;
  CHECK_LE(50U, launches);
  CHECK_LE(launches, 50 + load.stat("paddings"));
}

TEST(trace_window_is_followed_by_no_instrumented_if_that_would_start_the_leak) {
  for (const auto& [version, builds_instrumented] : {std::pair("130001", false), std::pair("28", true)}) {
    LightLoad load(
        "capture g; kernel in 1ms; end; kernel a 1ms; await-stdin; repeat 8; replay g; kernel a 1us; sync; end; stats",
        {std::string("STANDIN_CUPTI_VERSION=") + version});
    load.await([](const Tables& now) { return now.eager("a").timing.calls == 1; });
    end_window(load, begin_window(load));
    const Tables ended = load.finish();
    CHECK_EQ(ended.header.leaked_bytes, 0U);
    CHECK_EQ(load.stat("instrumented") != 0, builds_instrumented);
  }
}

TEST(trace_windows_come_and_go_under_threads_that_build_graphs) {
  LightLoad load(
      "both; await-stdin; post over; end; threads 3; until over; capture g; kernel in 5ms; end;"
      "repeat 4; replay g; kernel a 5ms; end; destroy g; end; sync; end; end; stats",
      {"GPUPROF_CUDA_GRAPH_SAMPLE_PERCENT=50"});
  const auto await_more = [&](auto figure) {
    const uint64_t before = figure(load.await([](const Tables&) { return true; }).eager("a"));
    load.await([&](const Tables& now) { return figure(now.eager("a")) > before; });
  };
  for (int windows = 0; windows < 2; windows++) {
    await_more([](const gpuprof_kernel& row) { return row.estimated_ns; });
    const std::string request = begin_window(load);
    await_more([](const gpuprof_kernel& row) { return row.timing.total_ns - row.estimated_ns; });
    end_window(load, request);
  }
  const Tables got = load.finish();
  CHECK_EQ(got.eager().timing.calls + got.in_graphs().timing.calls, load.stat("kernels"));
  CHECK_EQ(got.all_graphs().timing.calls, load.stat("replays"));
  CHECK_NEAR(got.devices.at(0).kernel_ns, load.stat("kernels") * 5 * kMillisecond);
}

// The stand-in aborts if tracing is switched during a call that queues work.
TEST(trace_window_begins_and_ends_between_the_calls_of_threads_that_never_rest) {
  LightLoad load(
      "both; await-stdin; post over; end; threads 3; until over; kernel a 1ms; copy dtoh 8 1ms pageable;"
      "end; sync; end; end; stats");
  load.await([](const Tables& now) { return now.eager("a").timing.calls > 600; });
  for (int windows = 0; windows < 3; windows++) end_window(load, begin_window(load));
  const Tables got = load.finish();
  const gpuprof_kernel a = got.eager("a");
  CHECK_EQ(a.timing.calls, load.stat("kernels"));
  CHECK_LE(a.estimated_ns + kMillisecond, a.timing.total_ns);
}

TEST(trace_window_waits_for_a_blocked_launch_without_blocking_the_call_that_frees_it) {
  LightLoad load(
      "capture g; kernel a 1ms; end; both; inside; say blocked; await free; end; replay g; end;"
      "await-stdin; kernel a 1ms; post free; end; await-stdin",
      {"GPUPROF_CUDA_GRAPH_TRACE=graph"});
  load.await_output("blocked");
  load.ask_until(in_a_while());
  const uint64_t later = now_ns() + 2 * kSecond;
  CHECK_EQ(load.await([&](const Tables& now) { return now.header.published_ns > later; }).header.trace_window.start_ns,
           0U);
  load.proceed();
  load.await([](const Tables& now) { return now.header.trace_window.start_ns != 0; });
  load.finish();
}

TEST(trace_window_ends_by_itself) {
  LightLoad load("init; await-stdin");
  begin_window(load);
  load.ask_until(read_clock(CLOCK_REALTIME) + kSecond / 2);
  load.await([](const Tables& now) { return now.header.trace_window.end_ns != 0; });
  load.finish();
}

TEST(trace_window_keeps_its_length_when_the_wall_clock_steps) {
  for (const std::string direction : {"forward", "back"}) {
    LightLoad load("init; await-stdin; step-clock " + direction + "; sleep 500ms; kernel a 1ms; await-stdin");
    const std::string request = begin_window(load);
    load.proceed();
    const Tables got = load.await([](const Tables& now) { return now.eager("a").timing.total_ns != 0; });
    CHECK_EQ(got.header.trace_window.end_ns, 0U);
    CHECK_EQ(got.eager("a").timing.total_ns, kMillisecond);
    end_window(load, request);
    load.finish();
  }
}

TEST(trace_window_lets_the_process_exit_when_cupti_hangs_and_says_what_is_missing) {
  LightLoad load("init; await-stdin; stall 3600s; kernel a 1ms; sync");
  begin_window(load);
  const Tables got = load.finish();
  CHECK_EQ(got.header.flags, GPUPROF_FLAG_ENDED);
  CHECK_EQ(got.eager("a").timing.calls, 1U);
  CHECK_HAS(got.header.reason, "CUPTI has not returned");
}

TEST(trace_window_is_not_begun_for_a_request_that_another_user_could_have_written) {
  LightLoad load("init; await-stdin");
  const auto check_ignored = [&] {
    const uint64_t until = now_ns() + kSecond;
    CHECK_EQ(load.await([&](const Tables& now) { return now.header.published_ns > until; }).header.trace_window.request,
             0U);
  };
  load.await([](const Tables&) { return true; });
  load.ask_until(in_a_while(), 0620);
  check_ignored();

  // It is open to others until it has its next flaw.
  const std::string request = load.ask_until(in_a_while(), 0602);
  const std::string other = load.folder() + "/other";
  CHECK(link(request.c_str(), other.c_str()) == 0 && chmod(other.c_str(), 0600) == 0);
  check_ignored();
  CHECK(chmod(other.c_str(), 0602) == 0 && unlink(request.c_str()) == 0 && chmod(other.c_str(), 0600) == 0);
  CHECK(symlink(other.c_str(), request.c_str()) == 0);
  check_ignored();
  if (chown(other.c_str(), geteuid() + 1, getegid()) == 0) {  // Only root can give a file away.
    CHECK(rename(other.c_str(), request.c_str()) == 0);
    check_ignored();
  }
  load.ask_until(in_a_while() + 3600 * kSecond);
  check_ignored();
  begin_window(load);
}

TEST(trace_window_is_refused_with_its_reason) {
  const auto refusal = [](const std::string& first, const Lines& variables) {
    LightLoad load(first + "; say ready; await-stdin; kernel a 1ms; sync", variables);
    load.await_output("ready");
    load.ask_until(in_a_while());
    load.await([](const Tables& now) { return now.header.trace_window.request != 0; });
    const Tables got = load.finish();
    CHECK_EQ(got.header.state, GPUPROF_STATE_OK);
    CHECK_EQ(got.eager("a").timing.calls, 1U);
    CHECK_EQ(got.header.trace_window.start_ns, 0U);
    return std::string(got.header.trace_window.refusal);
  };
  const std::string taken = refusal("init; subscribe", {});
  CHECK_HAS(taken, "another profiler");
  const std::string missing = refusal("init", {"GPUPROF_CUPTI_PATH=/nonexistent"});
  CHECK_HAS(missing, "/nonexistent");
}

TEST(trace_window_gives_cupti_back_to_other_profilers) {
  LightLoad load("init; await-stdin; subscribe; await-stdin; subscribe");
  const std::string request = begin_window(load);
  load.proceed();
  load.await_output("subscribe: 39");
  end_window(load, request);
  load.await([](const Tables& now) { return now.header.published_ns > now.header.trace_window.end_ns + 8 * kSecond; });
  load.finish();
  CHECK_HAS(load.output(), "subscribe: 0");
}

}  // namespace
}  // namespace gpuprof::test
