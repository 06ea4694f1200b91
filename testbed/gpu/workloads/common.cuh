#pragma once

#include <unistd.h>

#include <cstdint>
#include <cstdio>

[[noreturn]] inline void fail(const char* what, const char* why) {
  fprintf(stderr, "%s: %s\n", what, why);
  _exit(3);  // Exit handlers would run while other threads are still inside CUDA.
}

#define MUST(call)                                                                  \
  do {                                                                              \
    if (const cudaError_t status = (call)) fail(#call, cudaGetErrorString(status)); \
  } while (false)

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
