#pragma once

#include <unistd.h>

#include <atomic>
#include <cstdint>
#include <cstdio>
#include <thread>

[[noreturn]] inline void fail(const char* what, const char* why) {
  fprintf(stderr, "%s: %s\n", what, why);
  _exit(3);  // Exit handlers would run while other threads are still inside CUDA.
}

#define MUST(call)                                                                  \
  do {                                                                              \
    if (const cudaError_t status = (call)) fail(#call, cudaGetErrorString(status)); \
  } while (false)

// The GPU's wall clock, so that a kernel's length does not depend on the clock rate.
__device__ inline uint64_t gpu_nanoseconds() {
  uint64_t now;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  return now;
}

inline cudaStream_t new_stream() {
  cudaStream_t stream;
  MUST(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  return stream;
}

inline uint64_t* new_zeroed_word(cudaStream_t stream) {
  uint64_t* word;
  MUST(cudaMalloc(&word, sizeof *word));
  MUST(cudaMemsetAsync(word, 0, sizeof *word, stream));
  return word;
}

inline uint64_t read_word(const uint64_t* word, cudaStream_t stream) {
  uint64_t value = 0;
  MUST(cudaMemcpyAsync(&value, word, sizeof value, cudaMemcpyDeviceToHost, stream));
  MUST(cudaStreamSynchronize(stream));
  return value;
}

// Returns a graph of the work that `enqueue` puts on the stream.
template <class Enqueue>
cudaGraph_t capture(cudaStream_t stream, Enqueue enqueue) {
  cudaGraph_t graph;
  MUST(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal));
  enqueue();
  MUST(cudaGetLastError());
  MUST(cudaStreamEndCapture(stream, &graph));
  return graph;
}

inline void announce(const char* word) {
  puts(word);
  fflush(stdout);
}

inline void wait_for_end_of_input() {
  while (getchar() != EOF) {
  }
}

// Says that the workload is ready, and calls `round` again and again until stdin closes.
template <class Round>
void repeat_until_end_of_input(Round round) {
  printf("ready pid=%d\n", getpid());
  fflush(stdout);
  std::atomic<bool> stopping{false};
  std::thread listener([&] {
    wait_for_end_of_input();
    stopping = true;
  });
  while (!stopping) round();
  listener.join();
}
