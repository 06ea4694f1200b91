#pragma once

#include <atomic>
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

  // `ended` is null if the driver gave no event.
  void add(Handle context, const Stream& stream, Shared ended);
  bool any();
  // A context may be about to end, and its events with it.
  void forget();

  // Whether a replay may be running that `any` does not know of.
  bool has_lost_track() const { return lost_track_; }

 private:
  struct Latest {
    Handle context;
    Stream stream;
    Shared ended;
  };

  bool is_running(const Latest& latest) const;

  const Vendor& vendor_;
  GraphGate asking_;                    // Keeps a context from ending while its event is asked.
  std::atomic<uint64_t> outwaited_{0};  // How often that has failed.
  std::atomic<bool> lost_track_{false};
  std::mutex mutex_;  // Never held across a call into the driver.
  std::vector<Latest> latest_;
};

}  // namespace gpuprof::cuda
