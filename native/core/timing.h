#pragma once

#include <algorithm>

#include "gpuprof/segment.h"

namespace gpuprof {

inline void add_call(gpuprof_timing& timing, uint64_t ns) {
  timing.min_ns = timing.total_ns == 0 ? ns : std::min(timing.min_ns, ns);
  timing.max_ns = std::max(timing.max_ns, ns);
  timing.total_ns += ns;
  timing.calls++;
}

}  // namespace gpuprof
