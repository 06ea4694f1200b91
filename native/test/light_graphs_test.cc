// Light mode's library in front of the stand-in driver: graphs, and twins that time their own nodes.
// The stand-in aborts on a twin that differs from its graph in a node or an edge.
#include "test/harness/check.h"
#include "test/harness/light.h"

namespace gpuprof::test {
namespace {

constexpr const char* kTwinAtEveryReplay = "GPUPROF_CUDA_GRAPH_SAMPLE_PERCENT=100";

// The pause keeps the GPU behind the host, so that a busy machine does not show in the times.
std::string replays(int count) {
  return "idle 190ms; repeat " + std::to_string(count) + "; replay g; end; sync; stats";
}

TEST(light_twin_shares_a_replay_among_its_nodes) {
  for (const std::string how : {"cuGraphInstantiate", "cuGraphInstantiate_v2", "cuGraphInstantiateWithFlags",
                                "cuGraphInstantiateWithParams", "cuGraphInstantiateWithParams_ptsz"}) {
    LightLoad load("capture g " + how + "; repeat 100; kernel brief 5us; end; kernel long 1500us;" +
                   "kernel eager 3us early; copy dtod 8 400us; memset 8 200us; end;" + replays(40));
    const Tables got = load.finish();
    CHECK_LE(1U, load.stat("twins"));
    CHECK_EQ(got.all_graphs().timing.calls, 40U);
    CHECK_EQ(got.all_graphs().sampled_replays, load.stat("twins"));
    CHECK_NEAR(got.all_graphs().timing.total_ns, 2603 * kMicrosecond * 40);
    CHECK_EQ(got.in_graphs().timing.total_ns, got.all_graphs().timing.total_ns);
    CHECK_EQ(got.in_graphs("brief").timing.calls, 4000U);
    // The events beside a brief node cost over half as much as it does, and must not be counted.
    const uint64_t long_ns = got.in_graphs("long").timing.total_ns;
    CHECK_NEAR(got.in_graphs("brief").timing.total_ns, long_ns / 3);
    CHECK_NEAR(got.in_graphs("eager").timing.total_ns, long_ns / 500);
    CHECK_NEAR(got.in_graphs(GPUPROF_NAME_GRAPH_COPIES).timing.total_ns, long_ns * 4 / 15);
    CHECK_NEAR(got.in_graphs(GPUPROF_NAME_GRAPH_MEMSETS).timing.total_ns, long_ns * 2 / 15);
  }
}

TEST(light_twin_runs_on_default_streams) {
  for (const std::string stream : {"legacy", "per-thread"}) {
    LightLoad load("default-stream " + stream + "; capture g; kernel a 1ms; end;" + replays(9));
    CHECK_LE(1U, load.finish().all_graphs().sampled_replays);
  }
}

TEST(light_leaves_out_graphs_whose_copy_might_behave_otherwise) {
  // Each is of 2 ms.
  for (const std::string nodes :
       {"kernel a 1ms; kernel b 1ms beside", "kernel a 1ms; child; kernel b 1ms; end", "kernel a 2ms; alloc",
        "kernel a 1ms; kernel ncclDevKernel_Generic 1ms", "kernel a 1ms; kernel cross_device_reduce_1stage 1ms",
        "kernel a 2ms; end; update g; kernel a 2ms", "kernel a 1ms; conditional 1; kernel b 1ms; end",
        "kernel a 2ms updatable"}) {
    LightLoad load("capture g;" + nodes + "; end;" + replays(10), {kTwinAtEveryReplay});
    const Tables got = load.finish();
    const bool fixed = nodes.find("conditional") == std::string::npos && nodes.find("updatable") == std::string::npos;
    CHECK_EQ(load.stat("twins"), 0U);
    CHECK_EQ(got.in_graphs("a").timing.calls, fixed ? 10U : 0U);
    CHECK_EQ(got.in_graphs("a").timing.total_ns, 0U);
    CHECK_NEAR(got.in_graphs(GPUPROF_NAME_UNATTRIBUTED).timing.total_ns, 20 * kMillisecond);
  }
}

TEST(light_twin_is_dropped_at_every_call_that_changes_its_graph) {
  std::string text;
  uint64_t graphs = 0;
  for (const std::string call :
       {"ExecUpdate", "ExecUpdate_v2", "ExecKernelNodeSetParams", "ExecKernelNodeSetParams_v2", "ExecNodeSetParams",
        "ExecChildGraphNodeSetParams", "NodeSetEnabled", "ExecMemcpyNodeSetParams", "ExecMemsetNodeSetParams",
        "ExecHostNodeSetParams", "ExecEventRecordNodeSetEvent", "ExecEventWaitNodeSetEvent",
        "ExecExternalSemaphoresSignalNodeSetParams", "ExecExternalSemaphoresWaitNodeSetParams",
        "ExecBatchMemOpNodeSetParams"}) {
    // The sleep lets the twin be read, so that it would be launched again.
    text += "capture g; kernel a 1us; end; replay g; replay g; sleep 150ms; touch g cuGraph" + call;
    text += "; replay g; replay g; destroy g;";
    graphs++;
  }
  LightLoad load(text + "stats", {kTwinAtEveryReplay});
  CHECK_EQ(load.finish().all_graphs().timing.calls, 4 * graphs);
  CHECK_EQ(load.stat("twins"), graphs);
}

TEST(light_twin_that_fails_to_launch_gives_way_to_its_graph) {
  LightLoad load("fault refuses-twins; capture g; kernel a 1ms; end;" + replays(20), {kTwinAtEveryReplay});
  const Tables got = load.finish();
  CHECK(load.output().find("failed") == std::string::npos);
  CHECK_EQ(load.stat("replays"), 20U);
  CHECK_EQ(got.in_graphs("a").timing.calls, 20U);
  CHECK_EQ(got.header.records.dropped, 0U);
  CHECK_NEAR(got.all_graphs().timing.total_ns, 20 * kMillisecond);
}

TEST(light_twin_that_cannot_be_had_costs_only_the_attribution) {
  for (const std::string fault : {"refuses-clones", "refuses-builds", "refuses-uploads", "lacks-memory"}) {
    LightLoad load("fault " + fault + "; capture g; kernel a 1ms; end;" + replays(20), {kTwinAtEveryReplay});
    const Tables got = load.finish();
    CHECK_EQ(got.in_graphs("a").timing.calls, 20U);
    CHECK_NEAR(got.in_graphs(GPUPROF_NAME_UNATTRIBUTED).timing.total_ns, 20 * kMillisecond);
  }
}

TEST(light_twin_keeps_the_order_of_replays_across_streams) {
  LightLoad load("capture g; kernel a 40ms; end; replay g; replay g; stream 1; replay g; replay g; stats");
  CHECK_EQ(load.finish().all_graphs().timing.calls, 4U);
  CHECK_LE(1U, load.stat("twins"));
}

TEST(light_graph_mode_builds_no_twin) {
  LightLoad load("capture g; kernel a 1ms; end;" + replays(10), {"GPUPROF_CUDA_GRAPH_TRACE=graph"});
  CHECK_EQ(load.finish().header.graph_mode, GPUPROF_GRAPH_WHOLE);
  CHECK_EQ(load.stat("cloned_nodes"), 0U);
}

}  // namespace
}  // namespace gpuprof::test
