// The built library, injected into the stand-in workload: graph calls on several threads.
// The stand-in aborts where the real CUPTI would crash or hang.
#include "test/harness/check.h"
#include "test/harness/load.h"

namespace gpuprof::test {
namespace {

TEST(threads_survive_ten_thousand_switches) {
  Load load(script("threads 4; until-switches 10000;"
                   "capture g; kernel a 1us; child; kernel b 1us; end; end;"
                   "repeat 55; replay g; kernel eager 1us; end; sync-stream;"
                   "update g; kernel c 1us; child; kernel b 1us; end; end; repeat 5; replay g; end;"
                   "destroy g; end; end; stats"),
            {"GPUPROF_CUDA_GRAPH_SAMPLE_PERCENT=100"});
  const Tables got = load.finish();
  CHECK_EQ(load.stat("objects"), 0U);
  CHECK_EQ(got.header.state, GPUPROF_STATE_OK);
  CHECK_EQ(got.header.records.invalid + got.header.records.dropped, 0U);
  CHECK_EQ(got.all_graphs().timing.calls, load.stat("replays"));
  CHECK_EQ(got.all_graphs().sampled_replays, load.stat("twins"));
  CHECK_EQ(got.in_graphs("c").timing.calls, load.stat("replays") / 12);
  CHECK_EQ(got.in_graphs().timing.total_ns, got.all_graphs().timing.total_ns);
  CHECK_EQ(got.in_graphs().timing.calls + got.eager().timing.calls, load.stat("kernels"));
}

TEST(threads_build_conditional_graphs_alone_in_every_mode) {
  for (const char* mode : {"auto", "graph", "node"}) {
    Load load(script("threads 4; repeat 150;"
                     "capture loop; conditional 2; kernel a 1us; end; end; replay loop;"
                     "capture g; kernel b 1us; end; repeat 3; replay g; end; release-context;"
                     "update loop; conditional 2; kernel a 2us; end; end;"
                     "update g; kernel c 1us; end; replay g; destroy g; destroy loop; end; end; stats"),
              {std::string("GPUPROF_CUDA_GRAPH_TRACE=") + mode, "GPUPROF_CUDA_GRAPH_SAMPLE_PERCENT=100"});
    const Tables got = load.finish();
    CHECK_EQ(got.header.state, GPUPROF_STATE_OK);
    CHECK_EQ(load.stat("replays"), 3000U);
    CHECK((load.stat("twins") != 0) == (mode == std::string("auto")));
  }
}

// The launch of g's twin is blocked until the second thread posts `done`. Then comes `after`.
Lines beside_blocked_sample(const std::string& after, const std::string& second_thread) {
  return script(
      "capture g; kernel a 10us; end; capture other; kernel b 10us; end; replay g;"
      "both; inside; post blocked; await done; end; replay g;" +
      after + "; end; await blocked;" + second_thread + "; end; stats");
}

TEST(threads_outwait_a_blocked_sample_once_and_lose_no_replay) {
  // At a second for each launch, the test would pass its time limit.
  Load load(beside_blocked_sample("post left", "repeat 300; replay other; end; post done; await left; replay other"),
            {"STANDIN_TRACED_ORIGINALS=300"});
  const Tables got = load.finish();
  CHECK_EQ(load.stat("traced_originals"), 300U);
  CHECK_EQ(got.in_graphs("b").timing.calls, 301U);
  CHECK_EQ(got.all_graphs().timing.total_ns, 3030 * kMicrosecond);
  CHECK_HAS(got.header.reason, "traced node by node");
}

TEST(threads_that_outwaited_a_sample_do_not_keep_whole_graph_tracing_off) {
  Load load(
      beside_blocked_sample("repeat 50; replay g; end; post left", "inside; post done; await left; end; replay other"));
  const Tables got = load.finish();
  CHECK_EQ(got.all_graphs().timing.calls, 53U);
}

TEST(threads_that_build_during_a_blocked_sample_never_launch_that_graph_whole) {
  Load load(beside_blocked_sample("post left",
                                  "inside; post done; await left; end; capture late; kernel c 10us; end;"
                                  "repeat 50; replay late; end; replay other"));
  const Tables got = load.finish();
  CHECK_EQ(got.in_graphs("c").timing.calls, 50U);
  CHECK_EQ(got.all_graphs().timing.total_ns, 530 * kMicrosecond);
}

TEST(threads_put_off_a_sample_while_another_is_inside_a_graph_call) {
  Load load(
      script("capture g; kernel a 10us; end; replay g;"
             "both; await in; repeat 60; replay g; end; stats; post done; end;"
             "inside; post in; await done; end; capture slow; kernel b 1us; end; end;"
             "repeat 30; replay g; end"));
  const Tables got = load.finish();
  CHECK_EQ(got.all_graphs().sampled_replays, 2U);
  CHECK_EQ(load.stat("twins"), 0U);
}

}  // namespace
}  // namespace gpuprof::test
