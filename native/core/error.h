#pragma once

#include <cmath>

#include "gpuprof/segment.h"

namespace gpuprof {

// How far one estimate may be off. gpuprof_error sums these.
struct Error {
  double variance = 0;
  double bias_ns = 0;
  bool extrapolated = false;
};

// `ns` is the estimate.
inline void add_error(gpuprof_error& sum, const Error& error, uint64_t ns) {
  sum.variance += error.variance;
  sum.bias_ns += static_cast<uint64_t>(std::ceil(error.bias_ns));
  if (error.extrapolated) sum.extrapolated_ns += ns;
}

constexpr double square(double value) { return value * value; }

}  // namespace gpuprof
