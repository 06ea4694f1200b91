// How long each call of a kernel really took.
#include "standin/driver/internal.h"
#include "standin/gpus.h"

namespace standin::driver {
namespace {

struct Lengths {
  std::mutex mutex;
  std::mt19937_64 random{setting("STANDIN_SEED", 1)};
  uint64_t first_at = now();
  std::map<const char*, uint64_t> totals;
};

Lengths& lengths() {
  static Lengths& only = *new Lengths;
  return only;
}

}  // namespace

uint64_t draw_length(const Work& work, uint64_t start) {
  if (work.type != cuda::kKernelNode) return work.ns;
  Lengths& all = lengths();
  const std::lock_guard<std::mutex> lock(all.mutex);
  const double seconds = static_cast<double>(start - std::min(start, all.first_at)) / kSecond;
  const uint64_t ns = work.variation == Variation{} ? work.ns : work.variation.length(work.ns, seconds, all.random);
  all.totals[work.name] += ns;
  return ns;
}

std::map<const char*, uint64_t> kernel_times() {
  const std::lock_guard<std::mutex> lock(lengths().mutex);
  return lengths().totals;
}

}  // namespace standin::driver
