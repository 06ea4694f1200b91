#pragma once

#include <atomic>
#include <functional>

#include "core/budget.h"
#include "core/clock.h"
#include "cuda/graph_gate.h"
#include "cuda/graph_walk.h"
#include "cuda/owned.h"

namespace gpuprof::cuda {

// Makes twins time their own nodes, where there is no CUPTI to trace them. Its owner also chooses the samples.
class Marking {
 public:
  virtual ~Marking() = default;
  // Changes a copy of a graph. Returns what its twin needs kept, or null on failure.
  virtual std::shared_ptr<void> mark(Handle copy) const = 0;
  // Whether a sample of such a graph is about to be asked for.
  virtual bool wants_sample(Handle context, const GraphShape& shape) const = 0;
  // Repeats on a clone a call that set a kernel node of its instantiated graph.
  virtual bool set_kernel(Handle clone, Call meaning, const ExecParams& call) const = 0;
  // Ends the launches that pass unannounced. Returns false if one of this graph may be under way.
  virtual bool recall_launches(Handle exec) const = 0;
  virtual void in_context(Handle context, const std::function<void()>& action) const = 0;
};

// Makes twins: second instances of the workload's graphs, built with whole-graph tracing off.
//
// A sampled replay launches the twin in place of the original. The original itself must never be
// traced node by node: CUPTI then leaks a buffer until its pool runs out and the process crashes,
// and the graph's later replays overwrite the times of other records.
class Twins {
 public:
  Twins(const Vendor& vendor, GraphKind& kind) : vendor_(vendor), kind_(kind) {}

  // Cloning and building may take about this part of the process's time.
  void set_time_share(double share) { budget_.set_share(share); }
  bool can_afford(uint64_t now) const { return budget_.can_afford(now); }
  bool has_memory() const;

  // Each of these returns null if it cannot be done.

  // A copy of a graph in host memory, kept because the workload may change or destroy its own.
  Shared clone(Handle graph, size_t nodes);
  // With CUPTI, call it alone in the gate. The twin is uploaded now, so that its launch needs no more memory.
  Shared build(const Owned& blueprint, uint64_t flags, const Marking* marking);
  // An event that follows all that is now in `stream`.
  Shared mark(Handle stream);

  // Whether other twins must go first. One of any size may live.
  bool lacks_room_for(const Owned& blueprint) const;

 private:
  Shared instantiate(Handle graph, uint64_t flags, size_t weight);
  bool upload(Handle exec) const;

  const Vendor& vendor_;
  GraphKind& kind_;
  // The burst is for an engine that captures all its graphs at start-up.
  Budget budget_{0, 2 * kSecond};
  std::atomic<size_t> cloned_nodes_{0};
  std::atomic<size_t> built_nodes_{0};
};

}  // namespace gpuprof::cuda
