// Kernels with device probes. `probed phases|captures|cost|resets|announced-resets`.
#include <algorithm>
#include <atomic>
#include <chrono>
#include <cinttypes>
#include <map>
#include <string>
#include <thread>
#include <vector>

#include "../../../native/include/gpuprof/probe.h"
#include "common.cuh"

namespace {

constexpr int kThreads = 256;

// A chain of dependent arithmetic, whose time is in proportion to `rounds`. It reads no clock.
__device__ __noinline__ float work(float value, int rounds) {
#pragma unroll 16
  for (int i = 0; i < rounds; i++) value = fmaf(value, 0.999f, 0.5f);
  return value;
}

struct Phases {
  gpuprof_device_frame_t first, second;
  gpuprof_device_counter_t blocks;
  gpuprof_device_histogram_t numbers;
};

Phases phases_of(const char* tags) {
  return {gpuprof_device_profile_tagged("phase_nanoseconds", "first", tags),
          gpuprof_device_profile_tagged("phase_nanoseconds", "second", tags),
          gpuprof_device_counter_tagged("blocks", tags), gpuprof_device_histogram_tagged("block_numbers", tags)};
}

__global__ void two_phases(Phases probes, int rounds, float* out) {
  const bool records = threadIdx.x == 0;
  uint64_t since = gpuprof_device_clock();
  float value = out[threadIdx.x] = work(threadIdx.x, rounds);
  __syncthreads();
  if (records) since = gpuprof_device_lap(probes.first, since);
  out[threadIdx.x] = work(value, 3 * rounds);
  __syncthreads();
  if (!records) return;
  gpuprof_device_lap(probes.second, since);
  gpuprof_device_add(probes.blocks, 1);
  gpuprof_device_record(probes.numbers, blockIdx.x + 1);
}

float* new_output() {
  float* out;
  MUST(cudaMalloc(&out, kThreads * sizeof *out));
  return out;
}

int multiprocessors() {
  int count = 0;
  MUST(cudaDeviceGetAttribute(&count, cudaDevAttrMultiProcessorCount, 0));
  return count;
}

cudaGraphExec_t instantiate(cudaGraph_t graph) {
  cudaGraphExec_t instance;
  MUST(cudaGraphInstantiate(&instance, graph, 0));
  MUST(cudaGraphDestroy(graph));
  return instance;
}

// Milliseconds of the GPU's time.
template <class Enqueue>
float timed(cudaStream_t stream, Enqueue enqueue) {
  static cudaEvent_t began, ended;
  if (began == nullptr) {
    MUST(cudaEventCreate(&began));
    MUST(cudaEventCreate(&ended));
  }
  MUST(cudaEventRecord(began, stream));
  enqueue();
  MUST(cudaEventRecord(ended, stream));
  MUST(cudaEventSynchronize(ended));
  float milliseconds = 0;
  MUST(cudaEventElapsedTime(&milliseconds, began, ended));
  return milliseconds;
}

// It makes no copy and two waits, so any other that is reported is the reader's.
void phases() {
  constexpr int kLaunches = 500, kRounds = 40000;
  const int blocks = multiprocessors();
  float* out = new_output();
  const cudaStream_t stream = new_stream();
  // The first registration of all comes in the middle of a capture.
  cudaGraph_t graph;
  MUST(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  two_phases<<<blocks, kThreads, 0, stream>>>(phases_of("launch=graph"), kRounds, out);
  MUST(cudaStreamEndCapture(stream, &graph));
  const cudaGraphExec_t instance = instantiate(graph);
  const float replayed = timed(stream, [&] {
    for (int i = 0; i < kLaunches; i++) MUST(cudaGraphLaunch(instance, stream));
  });
  const float direct = timed(stream, [&] {
    for (int i = 0; i < kLaunches; i++) {
      two_phases<<<blocks, kThreads, 0, stream>>>(phases_of("launch=direct"), kRounds, out);
    }
  });
  MUST(cudaGetLastError());
  printf("launched launches=%d blocks=%d waits=2 graph=%.0f direct=%.0f\n", kLaunches, blocks,
         replayed * 1e6 / kLaunches, direct * 1e6 / kLaunches);
}

// Captures in global mode, where one unsafe call on any other thread spoils the capture, until stdin ends.
void captures() {
  float* out = new_output();
  const cudaStream_t stream = new_stream();
  const Phases probes = phases_of("");
  two_phases<<<1, kThreads, 0, stream>>>(Phases{}, 1, out);
  MUST(cudaStreamSynchronize(stream));
  std::atomic<bool> ended{false};
  std::thread input([&] {
    wait_for_end_of_input();
    ended = true;
  });
  uint64_t done = 0, failed = 0, capturing = 0;
  const uint64_t began = gpuprof_now();
  while (!ended) {
    cudaGraph_t graph = nullptr;
    MUST(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    const uint64_t opened = gpuprof_now();
    two_phases<<<1, kThreads, 0, stream>>>(probes, 16, out);
    std::this_thread::sleep_for(std::chrono::milliseconds(3));  // So that most readings fall inside a capture.
    capturing += gpuprof_now() - opened;
    if (const cudaError_t status = cudaStreamEndCapture(stream, &graph)) {
      if (failed++ == 0) fprintf(stderr, "a capture failed: %s\n", cudaGetErrorName(status));
      cudaGetLastError();
      continue;
    }
    const cudaGraphExec_t instance = instantiate(graph);
    MUST(cudaGraphLaunch(instance, stream));
    MUST(cudaStreamSynchronize(stream));
    MUST(cudaGraphExecDestroy(instance));
    done++;
  }
  input.join();
  printf("captured done=%" PRIu64 " failed=%" PRIu64 " percent=%" PRIu64 "\n", done, failed,
         100 * capturing / (gpuprof_now() - began));
}

enum Arm { kBare, kBareAgain, kInert, kCounter, kFrame, kHistogram, kArms };
constexpr const char* kArmNames[] = {"bare", "again", "inert", "counter", "frame", "histogram"};

// One kernel serves every arm: builds that differ in any way can differ by 5% from the placing of the loop alone.
__global__ void costed(Arm arm, Phases probes, int rounds, float* out) {
  const uint64_t since = arm == kFrame || arm == kHistogram ? gpuprof_device_clock() : 0;
  const float value = work(threadIdx.x, rounds);
  if (blockIdx.x == gridDim.x - 1 || value < 0) out[threadIdx.x] = value;
  if (threadIdx.x != 0) return;
  if (arm == kCounter) gpuprof_device_add(probes.blocks, 1);
  if (arm == kFrame) gpuprof_device_lap(probes.first, since);
  if (arm == kHistogram) gpuprof_device_lap(probes.numbers, since);
}

// Replays of a graph keep the host's launches out of the figures, and the arms take short turns.
void cost_of(int blocks, cudaStream_t stream, float* out) {
  constexpr int kChain = 20, kTurns = 41;
  const Phases probes = phases_of(("grid=" + std::to_string(blocks)).c_str());
  int rounds = 1024;
  const auto chain = [&](Arm arm, const Phases& given) {
    return instantiate(capture(stream, [&] {
      for (int i = 0; i < kChain; i++) costed<<<blocks, kThreads, 0, stream>>>(arm, given, rounds, out);
    }));
  };
  const auto nanoseconds = [&](cudaGraphExec_t instance) {
    MUST(cudaGraphLaunch(instance, stream));  // The timed replay is queued while this one runs.
    return timed(stream, [&] { MUST(cudaGraphLaunch(instance, stream)); }) * 1e6 / kChain;
  };
  for (int attempt = 0; attempt < 6; attempt++) {
    rounds = std::max(16, static_cast<int>(rounds * 50e3 / nanoseconds(chain(kBare, probes))) / 16 * 16);
  }
  const cudaGraphExec_t arms[] = {chain(kBare, probes),    chain(kBare, probes),  chain(kHistogram, Phases{}),
                                  chain(kCounter, probes), chain(kFrame, probes), chain(kHistogram, probes)};
  std::vector<double> times[kArms];
  for (int turn = 0; turn < kTurns; turn++) {
    for (int i = 0; i < kArms; i++) times[(turn + i) % kArms].push_back(nanoseconds(arms[(turn + i) % kArms]));
  }
  printf("cost each=%d blocks=%d rounds=%d records=%d", blocks / multiprocessors(), blocks, rounds,
         2 * kTurns * kChain * blocks);
  for (int arm = 0; arm < kArms; arm++) {
    std::sort(times[arm].begin(), times[arm].end());
    printf(" %s=%.0f", kArmNames[arm], times[arm][kTurns / 2]);
  }
  printf(" spread=%.0f\n", times[kBare][kTurns * 3 / 4] - times[kBare][kTurns / 4]);
}

void cost() {
  float* out = new_output();
  const cudaStream_t stream = new_stream();
  for (const int each : {1, 2, 4, 8, 32, 128}) cost_of(each * multiprocessors(), stream, out);
}

// Three lives of a context. The last ends with the process.
template <bool announced>
void resets() {
  for (int life = 0; life < 3; life++) {
    if (life != 0 && announced) gpuprof_device_finish();
    if (life != 0) MUST(cudaDeviceReset());
    MUST(cudaSetDevice(0));
    two_phases<<<100, kThreads>>>(phases_of(""), 16, new_output());
    MUST(cudaDeviceSynchronize());
  }
  printf("lived blocks=300\n");
}

}  // namespace

int main(int count, char** arguments) {
  const std::map<std::string, void (*)()> runs = {{"phases", phases},
                                                  {"captures", captures},
                                                  {"cost", cost},
                                                  {"resets", resets<false>},
                                                  {"announced-resets", resets<true>}};
  const auto run = runs.find(count == 2 ? arguments[1] : "");
  if (run == runs.end()) fail("usage", "probed phases|captures|cost|resets|announced-resets");
  MUST(cudaSetDevice(0));
  run->second();
}
