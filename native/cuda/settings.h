#pragma once

#include <string>

#include "cuda/vendor.h"
#include "gpuprof/segment.h"

namespace gpuprof::cuda {

// How graphs are traced: what was asked for, cut down to what this CUPTI does safely.
struct GraphSettings {
  gpuprof_graph_mode mode = GPUPROF_GRAPH_AUTO;
  double sampled_share = 0;
  std::string fallback;  // Why the mode is not the one asked for.
};

GraphSettings graph_settings(const Vendor& vendor);

}  // namespace gpuprof::cuda
