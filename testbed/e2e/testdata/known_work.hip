// The work that rocm_test.go expects. It prints the nanoseconds of its long kernel, as HIP's events time it.
#include <hip/hip_runtime.h>

#include <cstdio>
#include <cstdlib>

#define CHECK(call)                                               \
  if (const hipError_t error = (call); error != hipSuccess) {     \
    fprintf(stderr, "%s: %s\n", #call, hipGetErrorString(error)); \
    exit(1);                                                      \
  }

__device__ void spin(float* out, int rounds) {
  float value = *out;
  for (int round = 0; round < rounds; round++) value = value * 0.5f + 1;
  *out = value;
}

extern "C" __global__ void eager_kernel(float* out) { spin(out, 1000); }
extern "C" __global__ void graph_kernel(float* out) { spin(out, 1000); }
extern "C" __global__ void long_kernel(float* out) { spin(out, 20000000); }

int main() {
  constexpr size_t kBytes = 16 << 20;
  float* device = nullptr;
  void* host = nullptr;
  hipStream_t stream;
  CHECK(hipMalloc(&device, kBytes));
  CHECK(hipHostMalloc(&host, kBytes));
  CHECK(hipStreamCreate(&stream));
  for (int copy = 0; copy < 10; copy++) CHECK(hipMemcpyAsync(device, host, kBytes, hipMemcpyHostToDevice, stream));

  for (int launch = 0; launch < 1000; launch++) {
    eager_kernel<<<1, 1, 0, stream>>>(device);
    CHECK(hipStreamSynchronize(stream));
  }

  hipGraph_t graph;
  hipGraphExec_t instance;
  CHECK(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
  for (int node = 0; node < 10; node++) graph_kernel<<<1, 1, 0, stream>>>(device);
  CHECK(hipStreamEndCapture(stream, &graph));
  CHECK(hipGraphInstantiate(&instance, graph, nullptr, nullptr, 0));
  for (int replay = 0; replay < 50; replay++) CHECK(hipGraphLaunch(instance, stream));

  hipEvent_t start, end;
  float milliseconds = 0;
  CHECK(hipEventCreate(&start));
  CHECK(hipEventCreate(&end));
  CHECK(hipEventRecord(start, stream));
  long_kernel<<<1, 1, 0, stream>>>(device);
  CHECK(hipEventRecord(end, stream));
  CHECK(hipEventSynchronize(end));
  CHECK(hipEventElapsedTime(&milliseconds, start, end));
  printf("%.0f\n", milliseconds * 1e6);
}
