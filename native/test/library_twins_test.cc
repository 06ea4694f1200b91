// The built library, injected into the stand-in workload: twins. The stand-in aborts on one that
// differs from its graph, runs out of order, or is used after its end.
#include "test/harness/check.h"
#include "test/harness/load.h"

namespace gpuprof::test {
namespace {

constexpr const char* kEveryReplay = "GPUPROF_CUDA_GRAPH_SAMPLE_PERCENT=100";

// After this the graph g, of 100 µs, has a twin that has run twice.
std::string twinned() {
  return "capture g; kernel a 10us; copy dtod 8 20us; memset 8 20us; idle 20us; child; kernel b 30us; end; end;"
         "repeat 3; replay g; end;";
}

TEST(twin_is_not_launched_once_a_node_has_changed) {
  for (const char* change :
       {"set-node g 0; kernel a 11us; end", "set-node g 0; kernel c 10us; end",
        "set-node g 0 generic; kernel a 11us; end", "set-node g 1; copy dtod 9 20us; end",
        "set-node g 2; memset 9 20us; end", "set-node g 2 generic; memset 9 20us; end", "set-node g 3; idle 21us; end",
        "set-node g 4; child; kernel b 31us; end; end", "disable g 0", "disable g 0; replay g; enable g 0"}) {
    Load load(script(twinned() + change + "; repeat 60; replay g; end; stats"), {kEveryReplay});
    const Tables got = load.finish();
    CHECK_EQ(load.stat("twins"), 2U);
    CHECK_EQ(load.stat("objects"), 1U);
    CHECK_EQ(got.all_graphs().timing.calls, load.stat("replays"));
  }
}

TEST(twin_shares_are_not_used_for_other_kernels) {
  for (const char* change : {"set-node g 0; kernel c 10us; end", "disable g 0"}) {
    const Tables got = Load(script(twinned() + change + "; repeat 60; replay g; end")).finish();
    CHECK_EQ(got.in_graphs("a").timing.calls, 3U);
    CHECK_LE(got.in_graphs("a").timing.total_ns, 30 * kMicrosecond + 3);
  }
}

TEST(twin_is_built_anew_after_an_update) {
  Load load(script("stall 60s; capture g; kernel a 10us; end; repeat 3; replay g; end; sync; stall 0;"
                   "update g; kernel a 20us; end; repeat 3; replay g; end;"
                   "update g; kernel b 40us; end; repeat 3; replay g; end; stats"),
            {kEveryReplay});
  const Tables got = load.finish();
  CHECK_EQ(load.stat("twins"), 8U);
  CHECK_EQ(got.in_graphs("a").timing.total_ns, 90 * kMicrosecond);
  CHECK_EQ(got.in_graphs("b").timing.total_ns, 120 * kMicrosecond);
}

TEST(twin_is_not_built_from_an_update_of_a_graph_with_a_disabled_node) {
  Load load(script("capture g; kernel a 1us; kernel b 1us; end; disable g 0; update g; kernel a 2us; kernel b 2us; end;"
                   "repeat 9; replay g; end; stats"),
            {kEveryReplay});
  load.finish();
  CHECK_EQ(load.stat("twins"), 0U);
}

TEST(twin_keeps_the_order_of_replays_across_streams) {
  for (const char* move : {"stream 1", "destroy-stream", "release-context; stream 1"}) {
    // The move comes after the original's launch, and then after the twin's.
    for (const char* before : {"replay g;", "replay g; replay g;"}) {
      Load load(script(std::string("capture g; kernel a 40ms; end;") + before + move +
                       "; replay g; replay g; destroy g; stats"),
                {kEveryReplay});
      const Tables got = load.finish();
      CHECK_LE(1U, load.stat("twins"));
      CHECK_EQ(load.stat("objects"), 0U);
      CHECK_EQ(got.devices.at(0).busy_ns, load.stat("replays") * 40 * kMillisecond);
    }
  }
}

TEST(twin_keeps_the_order_of_a_replay_that_another_thread_began_meanwhile) {
  Load load(script("capture g; kernel a 40ms; end; replay g;"
                   "both; inside; post in; await begun; sleep 20ms; end; replay g; end;"
                   "await in; post begun; repeat 3; replay g; end; end; stats"),
            {kEveryReplay});
  const Tables got = load.finish();
  CHECK_EQ(got.devices.at(0).busy_ns, 200 * kMillisecond);
  CHECK_LE(1U, load.stat("twins"));
}

TEST(twin_goes_with_its_graph_or_its_context) {
  Load destroyed(script(twinned() + "destroy g; stats"));
  destroyed.finish();
  CHECK_EQ(destroyed.stat("objects"), 0U);

  Load reset(script("repeat 20;" + twinned() + "reset-context; end; stats"));
  const Tables got = reset.finish();
  CHECK_EQ(got.all_graphs().timing.calls, 60U);
  CHECK_EQ(reset.stat("twins"), 40U);
}

std::string many_graphs(int count, int nodes, const char* replays) {
  std::string text;
  for (int i = 0; i < count; i++) {
    const std::string name = "g" + std::to_string(i);
    text.append("capture " + name + "; repeat " + std::to_string(nodes) + "; kernel a 1ns; end; end;");
    text.append("repeat ").append(replays).append("; replay " + name + "; end;");
  }
  return text + "stats";
}

TEST(twins_take_turns_within_their_cap) {
  Load load(script(many_graphs(5, 3000, "3")), {kEveryReplay});
  const Tables got = load.finish();
  CHECK_EQ(got.all_graphs().sampled_replays, 10U);
  CHECK_EQ(load.stat("twin_nodes"), 6000U);

  Load oversized(script(many_graphs(2, 9000, "3")), {kEveryReplay});
  const Tables big = oversized.finish();
  CHECK_EQ(big.all_graphs().sampled_replays, 4U);
  CHECK_EQ(oversized.stat("twin_nodes"), 9000U);
}

TEST(twin_blueprints_stay_within_their_cap) {
  Load load(script(many_graphs(3, 100000, "0")));
  load.finish();
  // On a slow machine the time for clones runs out first.
  CHECK_LE(100000U, load.stat("cloned_nodes"));
  CHECK_LE(load.stat("cloned_nodes"), 200000U);
}

TEST(twin_that_cannot_be_had_costs_only_the_attribution) {
  for (const char* fault : {"refuses-clones", "refuses-builds", "refuses-uploads", "lacks-memory", "repeats-ids"}) {
    Load load(script(std::string("fault ") + fault +
                     "; capture g; kernel a 10us; end; repeat 100; replay g; end; destroy g; stats"));
    const Tables got = load.finish();
    CHECK_EQ(load.stat("twins"), 0U);
    CHECK_EQ(load.stat("objects"), 0U);
    CHECK_EQ(got.in_graphs("a").timing.calls, 100U);
    CHECK_EQ(got.in_graphs(GPUPROF_NAME_UNATTRIBUTED).timing.total_ns, kMillisecond);
  }
}

TEST(twin_is_built_once_memory_is_free_again) {
  Load load(script("fault lacks-memory;" + twinned() + "fault none; repeat 30; replay g; end; stats"));
  load.finish();
  CHECK_EQ(load.stat("twins"), 2U);
}

TEST(twin_that_fails_to_launch_is_not_tried_again) {
  Load load(script("fault refuses-twins;" + twinned() + "repeat 97; replay g; end; stats"), {kEveryReplay});
  const Tables got = load.finish();
  CHECK_EQ(got.all_graphs().timing.calls, 99U);
  CHECK_EQ(load.stat("replays"), 99U);
}

TEST(twin_that_the_driver_ignores_stops_sampling_and_says_so) {
  Load load(script("fault ignores-twins;" + twinned() + "await-stdin; repeat 500; replay g; end; stats"),
            {kEveryReplay, "STANDIN_TRACED_ORIGINALS=2"});
  const Tables noticed = load.await([](const Tables& now) { return now.header.state == GPUPROF_STATE_DEGRADED; });
  CHECK_HAS(noticed.header.reason, "sampling inside graphs has stopped");
  const Tables got = load.finish();
  CHECK_EQ(got.all_graphs().timing.calls, 503U);
  CHECK_EQ(load.stat("traced_originals"), 2U);
}

TEST(twin_gives_kernels_side_by_side_their_lengths_and_even_shares) {
  Load load(script("capture g; kernel long 3ms; kernel short 1ms beside; end; repeat 20; replay g; end"));
  const Tables got = load.finish();
  // A replay is rounded once in each timeline bucket that it touches.
  const auto microseconds = [](uint64_t ns) { return (ns + 500) / kMicrosecond; };
  CHECK_EQ(microseconds(got.in_graphs("short").timing.total_ns), 20000U);
  CHECK_EQ(microseconds(got.in_graphs("short").overlap_ns), 10000U);
  CHECK_EQ(microseconds(got.in_graphs("long").timing.total_ns), 60000U);
  CHECK_EQ(got.devices.at(0).busy_ns, 60 * kMillisecond);
}

}  // namespace
}  // namespace gpuprof::test
