#pragma once

#include <vector>

#include "core/counters.h"
#include "core/graph_shape.h"

namespace gpuprof {

// The node records of one replay.
struct GraphSample {
  struct Nodes {
    uint64_t calls = 0;
    uint64_t ns = 0;
  };
  std::vector<Nodes> members;  // In the plan's order.
  Span span;
  uint32_t records = 0;
  bool damaged = false;  // A node had impossible times.
};

// How the time of one graph is shared among its kernels, learnt from samples.
class GraphPlan {
 public:
  GraphPlan(const GraphShape& shape, Counters& counters);

  const GraphShape& shape() const { return shape_; }

  // A graph's device is first known from its records.
  void bind(uint32_t device);
  bool bound() const { return graph_ != GPUPROF_NO_GRAPH; }
  gpuprof_graph& row() { return counters_.graphs[graph_]; }

  // `span` is empty if the record's times were impossible.
  void add_node(GraphSample& sample, NameId name, Span span);
  bool is_complete(const GraphSample& sample) const { return shape_.fixed && sample.records >= recorded_nodes_; }
  // Returns false for a sample that lacks nodes or their times.
  bool learn(const GraphSample& sample);

  // The length of the latest replay that was timed; 0 if none was.
  uint64_t latest_ns() const { return latest_ns_; }
  void set_latest_ns(uint64_t ns) { latest_ns_ = ns; }

  void count_calls();
  void share_busy(Span span);
  void share_overlap(uint64_t ns);

 private:
  struct Member {
    NameId name;
    uint32_t nodes;  // In the graph's structure.
    Row row = 0;
    double ns = 0;     // A replay, averaged over recent samples.
    double calls = 0;  // Likewise.
    double calls_owed = 0;
  };

  size_t member_for(NameId name);
  bool saw_every_kernel(const GraphSample& sample) const;
  template <class Credit>
  void share(uint64_t ns, Credit credit);

  GraphShape shape_;  // Without its kernels: a plan outlives its graph, and their names are long.
  Counters& counters_;
  std::vector<Member> members_;  // The first is "(unattributed)".
  uint32_t recorded_nodes_ = 0;
  Row graph_ = GPUPROF_NO_GRAPH;
  uint32_t samples_ = 0;
  double total_weight_ = 0;
  uint64_t latest_ns_ = 0;
};

}  // namespace gpuprof
