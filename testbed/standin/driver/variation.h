#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <random>
#include <tuple>

namespace standin {

// How a kernel's length varies from call to call.
struct Variation {
  uint64_t tail_index = 0;  // In hundredths: the exponent of a Pareto distribution, which is cut at 1,000 times.
  uint64_t other_ns = 0;    // One call in `other_one_in` takes this long.
  uint64_t other_one_in = 0;
  uint64_t drift_percent = 0;  // Of the length, for each second.

  auto fields() const { return std::tie(tail_index, other_ns, other_one_in, drift_percent); }
  bool operator==(const Variation& other) const { return fields() == other.fields(); }

  uint64_t length(uint64_t ns, double seconds, std::mt19937_64& random) const {
    if (other_one_in != 0 && random() % other_one_in == 0) return other_ns;
    double factor = 1 + seconds * static_cast<double>(drift_percent) / 100;
    if (tail_index != 0) {
      const double uniform = static_cast<double>((random() >> 11) + 1) / 0x1p53;
      factor *= std::min(1000.0, std::pow(uniform, -100 / static_cast<double>(tail_index)));
    }
    return static_cast<uint64_t>(static_cast<double>(ns) * factor);
  }
};

}  // namespace standin
