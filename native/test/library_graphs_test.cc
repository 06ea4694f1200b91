// The built library, injected into the stand-in workload: graphs, in each mode.
#include "core/text.h"
#include "test/harness/check.h"
#include "test/harness/load.h"

namespace gpuprof::test {
namespace {

constexpr uint64_t kReplays = 1000;

Lines decode() {
  return {"capture step",
          "kernel gemm 30us",
          "child",
          "kernel norm 10us",
          "kernel gemm 30us",
          "end",
          "end",
          "repeat 1000",
          "replay step",
          "sync",
          "end",
          "stats"};
}

void check_timed_whole_only(const Tables& got) {
  CHECK_EQ(got.header.graph_mode, GPUPROF_GRAPH_WHOLE);
  CHECK_EQ(got.in_graphs("gemm").timing.calls, 2 * kReplays);
  CHECK_EQ(got.in_graphs("gemm").timing.total_ns, 0U);
  CHECK_EQ(got.in_graphs(GPUPROF_NAME_UNATTRIBUTED).timing.total_ns, kReplays * 70 * kMicrosecond);
}

TEST(graph_mode_counts_calls_and_attributes_no_time) {
  const Tables got = Load(decode(), {"GPUPROF_CUDA_GRAPH_TRACE=graph"}).finish();
  CHECK_EQ(got.header.state, GPUPROF_STATE_OK);
  check_timed_whole_only(got);
}

TEST(node_mode_times_every_kernel) {
  const Tables got = Load(decode(), {"GPUPROF_CUDA_GRAPH_TRACE=node"}).finish();
  CHECK_EQ(got.header.graph_mode, GPUPROF_GRAPH_NODE);
  CHECK_EQ(got.eager("gemm").timing.calls, 2 * kReplays);
  CHECK_EQ(got.eager("gemm").timing.total_ns, kReplays * 60 * kMicrosecond);
  CHECK(got.graphs.empty());
}

TEST(auto_mode_sees_inside_graphs_within_its_budget) {
  const Tables got = Load(decode()).finish();
  CHECK_EQ(got.header.graph_mode, GPUPROF_GRAPH_AUTO);
  CHECK_EQ(got.all_graphs().timing.calls, kReplays);
  CHECK_EQ(got.in_graphs("gemm").timing.calls, 2 * kReplays);
  CHECK_EQ(got.in_graphs().timing.total_ns, kReplays * 70 * kMicrosecond);
  CHECK_LE(kReplays * (60 * kMicrosecond - 1), got.in_graphs("gemm").timing.total_ns);
  CHECK_LE(kReplays * (10 * kMicrosecond - 1), got.in_graphs("norm").timing.total_ns);
  CHECK_LE(6U, got.all_graphs().sampled_replays);
  CHECK_LE(got.all_graphs().sampled_replays, kReplays / 50);
}

TEST(auto_mode_restores_the_speed_of_a_sampled_graph) {
  const Tables got = Load(decode(), {"STANDIN_TRACED_SLOWDOWN=100"}).finish();
  CHECK_EQ(got.all_graphs().timing.calls, kReplays);
  CHECK_LE(1U, got.all_graphs().untimed_replays);
  CHECK_LE(got.all_graphs().timing.total_ns, kReplays * 70 * kMicrosecond * 13 / 10);
}

TEST(auto_mode_never_turns_kernels_off_before_cupti_13_update_1) {
  const Tables got = Load(decode(), {"STANDIN_CUPTI_VERSION=130000"}).finish();
  CHECK_LE(1U, got.all_graphs().sampled_replays);
  CHECK_EQ(got.all_graphs().untimed_replays, 0U);
}

TEST(auto_mode_falls_back_to_graph_on_an_unknown_cupti_and_says_so) {
  for (const char* version : {"STANDIN_CUPTI_VERSION=24", "STANDIN_CUPTI_VERSION=130300"}) {
    Load load(decode(), {version});
    const Tables got = load.finish();
    check_timed_whole_only(got);
    CHECK_EQ(load.stat("switches"), 1U);
    CHECK_EQ(got.header.state, GPUPROF_STATE_DEGRADED);
    CHECK_HAS(got.header.reason, "not known to be safe");
  }
}

TEST(auto_mode_marks_the_calls_of_a_conditional_body_as_estimates) {
  Load load({"capture loop", "kernel head 10us", "conditional 3", "kernel body 20us", "end", "end", "replay loop",
             "await-stdin", "repeat 9", "replay loop", "end"});
  load.await([](const Tables& now) { return now.all_graphs().sampled_replays == 1; });
  const Tables got = load.finish();
  CHECK_EQ(got.in_graphs("body").timing.calls, 30U);
  CHECK_EQ(got.in_graphs("body").estimated_calls, 30U);
  CHECK_EQ(got.in_graphs().timing.total_ns, 700 * kMicrosecond);
}

TEST(graph_identity_is_the_same_in_every_run_and_differs_with_the_kernels) {
  const auto identity = [](const char* kernel) {
    return Load({"capture g", "kernel a 1us", kernel, "end", "replay g"}).finish().graphs.at(0).identity;
  };
  const uint64_t first = identity("kernel b 1us");
  CHECK(identity("kernel b 9us") == first);
  CHECK(identity("kernel c 1us") != first);
}

TEST(auto_mode_counts_the_recorded_decoder_as_node_mode_does) {
  const std::string step = "recording " + std::string(variable("TEST_RECORDING"));
  const Lines script{step + " prefill", "repeat 100", step + " graph", "end", "stats"};
  Load sampled(script);
  const Tables got = sampled.finish();
  const Tables exact = Load(script, {"GPUPROF_CUDA_GRAPH_TRACE=node"}).finish();
  CHECK_EQ(exact.eager().timing.calls, sampled.stat("kernels"));
  for (const gpuprof_kernel& row : exact.kernels) {
    const std::string name = exact.names.substr(row.name.offset, row.name.length);
    CHECK_EQ(got.eager(name).timing.calls + got.in_graphs(name).timing.calls, row.timing.calls);
  }
  CHECK_EQ(got.in_graphs().timing.total_ns, got.all_graphs().timing.total_ns);
}

// The stand-in aborts where the real CUPTI would crash.
TEST(auto_mode_survives_ten_thousand_switches_on_four_threads) {
  Load load({"threads 4",
             "until-switches 10000",
             "capture g",
             "kernel a 1us",
             "child",
             "kernel b 1us",
             "end",
             "end",
             "repeat 55",
             "replay g",
             "kernel eager 1us",
             "end",
             "sync-stream",
             "sleep 1ms",
             "update g",
             "kernel c 1us",
             "child",
             "kernel b 1us",
             "end",
             "end",
             "repeat 5",
             "replay g",
             "end",
             "destroy g",
             "end",
             "end",
             "stats"},
            {"GPUPROF_CUDA_GRAPH_SAMPLE_PERCENT=20"});
  const Tables got = load.finish();
  CHECK_LE(10000U, load.stat("switches"));
  CHECK_EQ(got.header.state, GPUPROF_STATE_OK);
  CHECK_EQ(got.header.records.invalid, 0U);
  CHECK_EQ(got.all_graphs().timing.calls, load.stat("replays"));
  CHECK_EQ(got.in_graphs("c").timing.calls, load.stat("replays") / 12);
  CHECK_EQ(got.in_graphs().timing.total_ns, got.all_graphs().timing.total_ns);
  // A starved machine can hold a window open past the patience of other threads, whose kernels are then dropped.
  const uint64_t counted = got.in_graphs().timing.calls + got.eager().timing.calls;
  CHECK_LE(counted, load.stat("kernels"));
  CHECK_LE(load.stat("kernels"), counted + got.header.records.dropped);
}

TEST(standin_aborts_on_a_graph_built_with_whole_graph_tracing_off) {
  Load load({"capture g", "kernel a 1us", "end", "cupti enable 51", "replay g"}, {"GPUPROF_CUDA_GRAPH_TRACE=node"});
  CHECK(load.wait() != 0);
  CHECK_HAS(load.output(), "instantiated with whole-graph tracing off");
}

}  // namespace
}  // namespace gpuprof::test
