// Like a busy engine, queues each step before it waits for the one before, until stdin closes.
#include <algorithm>
#include <chrono>
#include <cinttypes>

#include "common.cuh"

__global__ void eager_increment(uint64_t* counter) { ++*counter; }
__global__ void node_increment(uint64_t* counter) { ++*counter; }

namespace {

constexpr int kEagerLaunches = 10, kNodes = 400;
constexpr uint64_t kSlowMicroseconds = 1000;

uint64_t microseconds_to_launch(cudaGraphExec_t exec, cudaStream_t stream) {
  const auto began = std::chrono::steady_clock::now();
  MUST(cudaGraphLaunch(exec, stream));
  return std::chrono::duration_cast<std::chrono::microseconds>(std::chrono::steady_clock::now() - began).count();
}

}  // namespace

int main() {
  cudaStream_t stream = new_stream();
  uint64_t* counter = new_zeroed_word(stream);
  cudaGraph_t graph = capture(stream, [&] {
    for (int i = 0; i < kNodes; i++) node_increment<<<1, 1, 0, stream>>>(counter);
  });
  cudaGraphExec_t exec = nullptr;
  MUST(cudaGraphInstantiate(&exec, graph, 0));
  cudaEvent_t ended[2];
  for (cudaEvent_t& event : ended) MUST(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));

  uint64_t launches = 0, replays = 0, longest = 0, slow = 0;
  repeat_until_end_of_input([&] {
    const uint64_t took = microseconds_to_launch(exec, stream);
    longest = std::max(longest, took);
    if (took > kSlowMicroseconds) slow += took;
    for (int i = 0; i < kEagerLaunches; i++, launches++) eager_increment<<<1, 1, 0, stream>>>(counter);
    MUST(cudaEventRecord(ended[replays++ % 2], stream));
    MUST(cudaEventSynchronize(ended[replays % 2]));
  });
  if (read_word(counter, stream) != launches + replays * kNodes) fail("overlapped replays", "wrong result");
  printf("done launches=%" PRIu64 " replays=%" PRIu64 " longest_launch_us=%" PRIu64 " slow_launches_us=%" PRIu64 "\n",
         launches, replays, longest, slow);
}
