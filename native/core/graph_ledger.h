#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <unordered_map>
#include <vector>

#include "core/counters.h"
#include "core/device_time.h"
#include "core/graph_events.h"
#include "core/graph_plan.h"

namespace gpuprof {

// The launch that a record belongs to.
struct GraphLaunch {
  uint32_t graph;
  uint32_t call;
  uint32_t device;
};

// Counts each replay once, whether it was timed whole, node by node or not at all.
// In every method an empty span means that the record's times were impossible.
class GraphLedger {
 public:
  static constexpr size_t kMaxGraphs = 32768;

  GraphLedger(Counters& counters, DeviceTime& time) : counters_(counters), time_(time) {}

  std::shared_ptr<GraphPlan> new_plan(const GraphShape& shape) {
    return std::make_shared<GraphPlan>(shape, counters_, lenders_);
  }

  void apply(const GraphEvent& event);
  void add_replay(GraphLaunch launch, Span span);
  void add_node(GraphLaunch launch, NameId name, Span span);

  // Settles the launches that no more records are expected for; all of them if `last`.
  void settle(uint64_t now, bool last);

  // How many nodes came from the workload's own graphs, and not from twins.
  uint64_t original_nodes() const { return original_nodes_; }

 private:
  struct Version {
    uint32_t from_call;
    uint64_t since;
    std::shared_ptr<GraphPlan> plan;
  };
  struct Graph {
    std::deque<Version> versions;  // Oldest first; never empty.
    std::optional<uint32_t> last_timed_call;
    uint64_t destroyed = 0;
  };
  // A launch that is not timed whole.
  struct Switched {
    uint32_t graph;
    uint32_t call;
    uint64_t launched;
    std::shared_ptr<GraphPlan> plan;
    Span seen;  // What a sample that could not be used shows of the replay.
  };
  struct OpenSample {
    Switched launch;
    GraphSample nodes;
    size_t records_when_checked = 0;
    uint64_t quiet_since = 0;
  };

  void reshape(const GraphEvent& event);
  static const std::shared_ptr<GraphPlan>& plan_at(const Graph& graph, uint32_t call);
  const std::shared_ptr<GraphPlan>& unknown_graph(uint32_t device);
  const std::shared_ptr<GraphPlan>& plan_of(GraphLaunch launch);
  void count(const std::shared_ptr<GraphPlan>& plan, Span span);
  void close(OpenSample& sample);
  void settle_samples(uint64_t now, bool last);
  bool settle_untimed(const Switched& launch, uint64_t now, bool last);
  void forget_graphs(uint64_t now);

  Counters& counters_;
  DeviceTime& time_;
  GraphLenders lenders_;
  std::unordered_map<uint32_t, Graph> graphs_;
  std::deque<uint32_t> destroyed_;                    // Oldest first.
  std::unordered_map<uint32_t, OpenSample> samples_;  // By call.
  std::vector<Switched> untimed_;                     // Samples that lacked nodes.
  uint64_t original_nodes_ = 0;
  std::array<std::shared_ptr<GraphPlan>, GPUPROF_MAX_DEVICES> unknown_;
};

}  // namespace gpuprof
