#pragma once

#include "core/host_waits.h"
#include "core/idle_time.h"

namespace gpuprof {

// Answers what the GPUs and the host did in a span of the last seconds. It needs the profile's lock.
struct Recent {
  struct Idle {
    gpuprof_idle_cause cause = GPUPROF_IDLE_UNKNOWN;
    uint64_t ns = 0;
    gpuprof_name stack{};  // The commonest of that cause.
  };
  struct Work {
    uint64_t busy_ns = 0;
    gpuprof_name longest{};  // The kernel with the most time.
    uint64_t longest_ns = 0;
  };

  Idle leading_idle(uint32_t device, Span span) const;
  Work work_in(uint32_t device, Span span) const;
  // How far into a span work goes on with no such pause. Time in which the host waits for the GPU is no pause.
  uint64_t end_of_work(uint32_t device, Span span, uint64_t pause_ns) const;
  std::string_view name(gpuprof_name place) const { return {&counters.names.text()[place.offset], place.length}; }

  const Counters& counters;
  const DeviceTime& time;
  const IdleTime& idle;
  HostWaits& waits;
};

}  // namespace gpuprof
