/* Uses all of the host's half of probe.h, as C or C++. It is also built as a shared library. */
#include "probe.h"

void every_call(void);

void every_call(void) {
  const uint64_t began = gpuprof_now();
  gpuprof_add(gpuprof_counter("engine_steps"), 1);
  gpuprof_set(gpuprof_gauge("engine_level"), 0.5);
  gpuprof_sample(gpuprof_profile("engine_work", "call"), 3);
  gpuprof_record(gpuprof_histogram("engine_clock"), began);
  (void)gpuprof_device_counter;
  (void)gpuprof_device_histogram;
  (void)gpuprof_device_profile;
  gpuprof_device_finish();
}
