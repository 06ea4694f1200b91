// What the workload calls in the stand-in driver. Each call reaches CUPTI's
// subscriber under the id and with the parameters of the real one.
#pragma once

#include "standin/driver/tool.h"

#pragma GCC visibility push(default)
namespace standin::driver {

// It belongs to one thread.
struct Stream {
  uint32_t device = 0;
  uint64_t free_at = 0;
  Graph* capture = nullptr;
};

struct Totals {
  uint64_t kernels;
  uint64_t replays;
};

// Starts the driver once. Returns false in a child that was forked after that, where no other call may be made.
bool start();
uint32_t device_count();
// Null unless CUPTI is attached.
Tool* tool();
Totals totals();

void submit(Stream& stream, const Work& work);
void synchronize_device(uint32_t device);
void synchronize_stream(const Stream& stream);
// An event is the time at which it fires.
void synchronize_event(uint64_t event);
void wait_for_event(Stream& stream, uint64_t event);
// Waits for every GPU, unseen by CUPTI.
void drain();

Exec* instantiate(Graph graph);
void launch(Exec& exec, Stream& stream);
void update(Exec& exec, Graph graph);
void set_kernel(Exec& exec, size_t node, const Work& kernel);
void disable(Exec& exec, size_t node);
void destroy(Exec* exec);

}  // namespace standin::driver
#pragma GCC visibility pop
