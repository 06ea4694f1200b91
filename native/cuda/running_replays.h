#pragma once

#include <mutex>
#include <vector>

#include "cuda/graph_gate.h"
#include "cuda/owned.h"
#include "cuda/streams.h"

namespace gpuprof::cuda {

// Knows whether any replay has yet to end, from an event behind the latest one on each stream.
class RunningReplays {
 public:
  explicit RunningReplays(const Vendor& vendor) : vendor_(vendor) {}

  void add(Handle context, const Stream& stream, Shared ended);
  bool any();
  // A context may be about to end, and its events with it.
  void forget();

 private:
  struct Latest {
    Handle context;
    Stream stream;
    Shared ended;
  };

  const Vendor& vendor_;
  GraphGate asking_;  // Keeps a context from ending while its event is asked.
  std::mutex mutex_;  // Never held across a call into the driver.
  std::vector<Latest> latest_;
};

}  // namespace gpuprof::cuda
