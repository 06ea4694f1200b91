#pragma once

#include "core/profile.h"
#include "light/context.h"
#include "light/lanes.h"

namespace gpuprof::light {

// What a context has counted beside its log.
struct Tally {
  Transfers transfers;
  uint64_t lost = 0;
  std::vector<std::pair<Kernel*, uint64_t>> unlogged_calls;
};

// Call it with the context's lock held.
Tally take_tally(Context& context);

void fold(const Tally& tally, uint32_t device, Profile::Batch& batch);
void fold(const Settled& settled, uint32_t device, Profile::Batch& batch);

}  // namespace gpuprof::light
