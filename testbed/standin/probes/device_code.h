// Lets the host's compiler build the device half of probe.h, whose kernels then run as loops.
#pragma once

#include <cstdint>

#define HIP_INCLUDE_HIP_HIP_RUNTIME_H
// NOLINTBEGIN(bugprone-reserved-identifier)
#define __host__
#define __device__
#define __forceinline__ inline
// NOLINTEND(bugprone-reserved-identifier)

inline struct { unsigned x, y, z; } blockIdx;
inline long long wall_clock_ticks = 0;

inline long long wall_clock64() { return wall_clock_ticks; }
inline void atomicAdd(unsigned long long* cell, unsigned long long by) {
  __atomic_fetch_add(cell, by, __ATOMIC_RELAXED);
}
inline void atomicMax(unsigned long long* cell, unsigned long long to) {
  if (__atomic_load_n(cell, __ATOMIC_RELAXED) < to) __atomic_store_n(cell, to, __ATOMIC_RELAXED);
}
