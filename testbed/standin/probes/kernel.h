// A kernel with probes. Two files include this, each with its vendor's macros, and so get two.
#pragma once

#include "gpuprof/probe.h"

// Block i counts 1, records i squared, and spends 10 ticks in one phase and 30 in another.
static inline void launch(const char* tags, unsigned blocks) {
  const auto counter = gpuprof_device_counter_tagged("blocks", tags);
  const auto histogram = gpuprof_device_histogram_tagged("squares", tags);
  const auto first = gpuprof_device_profile_tagged("phases", "first", tags);
  const auto second = gpuprof_device_profile_tagged("phases", "second", tags);
  for (blockIdx.x = 0; blockIdx.x < blocks; blockIdx.x++) {
    uint64_t since = gpuprof_device_clock();
    wall_clock_ticks += 10;
    since = gpuprof_device_lap(first, since);
    wall_clock_ticks += 30;
    gpuprof_device_lap(second, since);
    gpuprof_device_add(counter, 1);
    gpuprof_device_record(histogram, uint64_t{blockIdx.x} * blockIdx.x);
  }
}
