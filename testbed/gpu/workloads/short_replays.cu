// Launches short kernels and replays, and verifies their results, until stdin closes.
// Its arguments are for how many seconds another kernel of the same thread runs beside them, and the
// milliseconds of rest after each round.
#include <cinttypes>
#include <cstdlib>

#include "common.cuh"

__global__ void eager_increment(uint64_t* counter) { ++*counter; }
__global__ void node_increment(uint64_t* counter) { ++*counter; }

__global__ void stay(uint64_t nanoseconds, const volatile int* dismissed) {
  for (const uint64_t end = gpu_nanoseconds() + nanoseconds; gpu_nanoseconds() < end && *dismissed == 0;) {
    __nanosleep(100'000);
  }
}

namespace {

constexpr int kEagerLaunches = 100, kNodes = 50;
constexpr int kAwaitedReplays = 4, kQueuedReplays = 1000;
// Now and then the graph is built anew, and its replays are queued up.
constexpr uint64_t kRoundsOfAGraph = 500;

cudaGraphExec_t build(cudaStream_t stream, uint64_t* counter) {
  cudaGraph_t graph = capture(stream, [&] {
    for (int i = 0; i < kNodes; i++) node_increment<<<1, 1, 0, stream>>>(counter);
  });
  cudaGraphExec_t exec = nullptr;
  MUST(cudaGraphInstantiate(&exec, graph, 0));
  MUST(cudaGraphDestroy(graph));
  return exec;
}

}  // namespace

int main(int count, char** arguments) {
  if (count != 3) fail("usage", "give the seconds of the kernel beside, and the milliseconds of rest");
  const unsigned long rest = strtoul(arguments[2], nullptr, 10);
  cudaStream_t stream = new_stream(), beside = new_stream();
  uint64_t* counter = new_zeroed_word(stream);
  int* dismissed = nullptr;
  MUST(cudaHostAlloc(&dismissed, sizeof *dismissed, cudaHostAllocMapped));
  *dismissed = 0;
  // Both are loaded now, since loading a kernel waits for those that run.
  eager_increment<<<1, 1, 0, stream>>>(counter);
  cudaGraphExec_t exec = build(stream, counter);
  MUST(cudaDeviceSynchronize());
  stay<<<1, 1, 0, beside>>>(strtoull(arguments[1], nullptr, 10) * 1'000'000'000, dismissed);

  uint64_t launches = 1, replays = 0, round = 0;
  repeat_until_end_of_input([&] {
    const bool anew = ++round % kRoundsOfAGraph == 0;
    if (anew) {
      MUST(cudaGraphExecDestroy(exec));
      exec = build(stream, counter);
    }
    for (int i = 0; i < kEagerLaunches; i++, launches++) eager_increment<<<1, 1, 0, stream>>>(counter);
    for (int i = 0; i < (anew ? kQueuedReplays : kAwaitedReplays); i++, replays++) MUST(cudaGraphLaunch(exec, stream));
    if (read_word(counter, stream) != launches + replays * kNodes) fail("short replays", "wrong result");
    if (rest != 0) usleep(rest * 1000);
  });
  *dismissed = 1;
  MUST(cudaDeviceSynchronize());
  printf("done launches=%" PRIu64 " replays=%" PRIu64 "\n", launches, replays);
}
