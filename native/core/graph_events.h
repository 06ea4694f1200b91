#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "core/graph_shape.h"
#include "gpuprof/segment.h"

namespace gpuprof {

// What the workload's threads know about a graph and its records do not say.
struct GraphEvent {
  enum Kind : uint8_t {
    kShaped,     // Instantiated or updated; launches from `call` on have `shape`.
    kDestroyed,  // Records of it may still come.
    kSampled,    // Launch `call` is traced node by node.
  };
  Kind kind;
  uint32_t graph;  // The vendor's id of the executable graph.
  uint32_t call;   // The vendor's id of the API call; these rise, and wrap around.
  uint64_t time;
  std::shared_ptr<const GraphShape> shape;
  gpuprof_obstacle obstacle = GPUPROF_OBSTACLE_NONE;
};

// Carries events to the thread that folds records, so that the workload's
// threads never wait for folding.
class GraphEvents {
 public:
  // Returns false, and drops the event, if too many are waiting.
  bool push(GraphEvent event) {
    const std::lock_guard<std::mutex> lock(mutex_);
    if (events_.size() >= kMaxWaiting) return false;
    events_.push_back(std::move(event));
    return true;
  }

  void take(std::vector<GraphEvent>& into) {
    into.clear();
    const std::lock_guard<std::mutex> lock(mutex_);
    events_.swap(into);
  }

 private:
  static constexpr size_t kMaxWaiting = 65536;
  std::mutex mutex_;
  std::vector<GraphEvent> events_;
};

}  // namespace gpuprof
