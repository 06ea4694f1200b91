#pragma once

#include <memory>
#include <vector>

#include "cuda/streams.h"
#include "light/graph_marks.h"
#include "light/kernels.h"

namespace gpuprof::light {

// Two events around a launch, and what the host did between them.
struct Bracket {
  Handle before = nullptr;  // Null if the launch is not timed.
  Handle after = nullptr;
  Handle earlier = nullptr;   // Now and then one is recorded just before the first, to learn what events cost.
  uint32_t launching_ns = 0;  // From recording the first to the end of the launch.
  uint32_t closing_ns = 0;    // From then to having recorded the second.
  bool queued = false;        // The GPU reached the first only after all that, so it never waited for the host.
  bool cold = false;          // A first launch, which may have had to load its code.

  // Hands the events back, and leaves the launch untimed.
  void release(std::vector<Handle>& spare) {
    for (Handle event : {before, after, earlier}) {
      if (event != nullptr) spare.push_back(event);
    }
    *this = {};
  }
};

// One launch of a kernel or a graph, on its way from the workload's thread to ours.
struct Work {
  uint64_t submitted = 0;
  cuda::Stream stream;
  Bracket bracket;
  LaunchShape* shape = nullptr;  // Null for a graph.
  bool traced = false;           // CUPTI measures its kernels.
  uint32_t graph = 0;
  uint32_t call = 0;
  std::shared_ptr<GraphMarks> marks;  // Set if the graph's twin ran.
};

}  // namespace gpuprof::light
