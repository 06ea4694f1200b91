// The built library, injected into the stand-in workload: graphs, in each mode.
#include "core/text.h"
#include "test/harness/check.h"
#include "test/harness/load.h"

namespace gpuprof::test {
namespace {

constexpr uint64_t kReplays = 1000;

// The stall keeps the first replay from being reported before the first sample.
Lines decode() {
  return script(
      "capture step; kernel gemm 30us; child; kernel norm 10us; kernel gemm 30us; end; end;"
      "stall 60s; repeat 2; replay step; sync; end; stall 0; repeat 998; replay step; sync; end; stats");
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
  Load load(decode());
  const Tables got = load.finish();
  CHECK_EQ(got.header.state, GPUPROF_STATE_OK);
  CHECK_EQ(got.all_graphs().sampled_replays, load.stat("twins"));
  CHECK_EQ(got.header.graph_mode, GPUPROF_GRAPH_AUTO);
  CHECK_EQ(got.all_graphs().timing.calls, kReplays);
  CHECK_EQ(got.in_graphs("gemm").timing.calls, 2 * kReplays);
  CHECK_EQ(got.in_graphs().timing.total_ns, kReplays * 70 * kMicrosecond);
  CHECK_LE(kReplays * (60 * kMicrosecond - 1), got.in_graphs("gemm").timing.total_ns);
  CHECK_LE(kReplays * (10 * kMicrosecond - 1), got.in_graphs("norm").timing.total_ns);
  CHECK_LE(6U, got.all_graphs().sampled_replays);
  CHECK_LE(got.all_graphs().sampled_replays, kReplays / 50);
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

TEST(auto_mode_leaves_graphs_that_cannot_have_a_twin_unattributed) {
  const std::pair<const char*, uint64_t> graphs_and_calls[] = {{"conditional 1; kernel b 20us; end", 0},
                                                               {"child; conditional 2; kernel b 10us; end; end", 0},
                                                               {"kernel b 20us updatable", 0},
                                                               {"alloc; kernel b 20us", 50}};
  for (const auto& [nodes, calls] : graphs_and_calls) {
    Load load(script(std::string("capture g; kernel a 10us;") + nodes + "; end; repeat 50; replay g; end; stats"));
    const Tables got = load.finish();
    CHECK_EQ(load.stat("cloned_nodes"), 0U);
    CHECK_EQ(got.header.state, GPUPROF_STATE_OK);
    CHECK_EQ(got.all_graphs().timing.calls, 50U);
    CHECK_EQ(got.in_graphs("a").timing.calls, calls);
    CHECK_EQ(got.in_graphs(GPUPROF_NAME_UNATTRIBUTED).timing.total_ns, 1500 * kMicrosecond);
  }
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
  const Lines steps{step + " prefill", "repeat 100", step + " graph", "end", "stats"};
  Load sampled(steps);
  const Tables got = sampled.finish();
  const Tables exact = Load(steps, {"GPUPROF_CUDA_GRAPH_TRACE=node"}).finish();
  CHECK_EQ(exact.eager().timing.calls, sampled.stat("kernels"));
  for (const gpuprof_kernel& row : exact.kernels) {
    const std::string name = exact.names.substr(row.name.offset, row.name.length);
    CHECK_EQ(got.eager(name).timing.calls + got.in_graphs(name).timing.calls, row.timing.calls);
  }
  CHECK_EQ(got.in_graphs().timing.total_ns, got.all_graphs().timing.total_ns);
}

}  // namespace
}  // namespace gpuprof::test
