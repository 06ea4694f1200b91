#pragma once

#include <atomic>
#include <mutex>

#include "cuda/graph_gate.h"
#include "cuda/graph_walk.h"
#include "cuda/owned.h"

namespace gpuprof::cuda {

// Makes twins time their own nodes, where there is no CUPTI to trace them.
class Marking {
 public:
  virtual ~Marking() = default;
  virtual bool suits(Handle graph, const GraphContents& contents) const = 0;
  // Changes a copy of a graph that suits. Returns what its twin needs kept, or null on failure.
  virtual std::shared_ptr<void> mark(Handle copy) const = 0;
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
  void set_time_share(double share) { time_share_ = share; }
  bool can_afford(uint64_t now);

  // Each of these returns null if it cannot be done.

  // A copy of a graph in host memory, kept because the workload may change or destroy its own.
  Shared clone(Handle graph, size_t nodes);
  // Call it alone in the gate. The twin is uploaded now, so that its launch needs no more memory.
  Shared build(const Owned& blueprint, uint64_t flags, const Marking* marking);
  // An event that follows all that is now in `stream`.
  Shared mark(Handle stream);

  // Whether other twins must go first. One of any size may live.
  bool lacks_room_for(const Owned& blueprint) const;

 private:
  Shared instantiate(Handle graph, uint64_t flags, size_t weight);
  bool upload(Handle exec) const;
  void charge(uint64_t began);

  const Vendor& vendor_;
  GraphKind& kind_;
  double time_share_ = 0;
  std::atomic<size_t> cloned_nodes_{0};
  std::atomic<size_t> built_nodes_{0};

  std::mutex mutex_;
  uint64_t paid_until_ = 0;
};

}  // namespace gpuprof::cuda
