#include "cuda/settings.h"

#include "core/text.h"

namespace gpuprof::cuda {

GraphSettings graph_settings(const Vendor& vendor) {
  const std::string_view asked = variable("GPUPROF_CUDA_GRAPH_TRACE");
  if (asked == "node") return {GPUPROF_GRAPH_NODE, {}, ""};
  if (!vendor.has_graph_functions) {
    return {GPUPROF_GRAPH_NODE,
            {},
            "timing graphs whole needs CUPTI and a driver for CUDA 12.4, so every node is traced, which is slower"};
  }
  if (asked == "graph") return {GPUPROF_GRAPH_WHOLE, {}, ""};
  // The releases that have passed the switching stress test in testbed/gpu.
  if (vendor.version < kCupti12_8 || vendor.version >= kCupti13_3) {
    return {GPUPROF_GRAPH_WHOLE,
            {},
            "sampling inside graphs is not known to be safe with CUPTI " + vendor.release() +
                ", so they are timed whole; --cuda-graph-trace node shows their kernels"};
  }
  const double percent = number_variable("GPUPROF_CUDA_GRAPH_SAMPLE_PERCENT", 0.001, 100, 1);
  return {GPUPROF_GRAPH_AUTO, percent / 100, ""};
}

}  // namespace gpuprof::cuda
