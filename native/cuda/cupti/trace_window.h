#pragma once

#include <sys/stat.h>

#include <mutex>
#include <string>

#include "cuda/cupti/timer.h"

namespace gpuprof::cuda {

// Runs the timer for as long as `gpuprof trace` asks. Calls are still counted by interception.
class TraceWindow {
 public:
  TraceWindow(Session& session, Timer& timer);

  // For the timer's thread.
  void tick(bool last);

  void describe(gpuprof_header& header) const;

 private:
  uint64_t requested_until();

  Session& session_;
  Timer& timer_;
  const std::string request_path_;
  // The request that was last read, and what it held.
  struct stat read_request_ {};
  uint64_t read_until_ = 0;
  uint64_t asked_ = 0;
  uint64_t due_ = 0;  // The same on the profile clock, or 0 for a request that does not count.

  mutable std::mutex mutex_;  // For what the segment says. Only tick writes it.
  gpuprof_trace_window state_{};
};

}  // namespace gpuprof::cuda
