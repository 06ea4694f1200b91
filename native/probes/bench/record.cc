// Times host probes through the real library, beside what the same work costs without them.
#include <algorithm>
#include <atomic>
#include <cstdio>
#include <thread>

#include "core/clock.h"
#include "gpuprof/probe.h"

namespace {

constexpr uint64_t kCalls = 2000000;
constexpr int kRounds = 7;
constexpr double kCounterLimitNs = 10;
constexpr double kHistogramLimitNs = 25;

// The median round, in the thread's own processor time. Values span 20 powers of two.
template <class Record>
double measure(const char* label, Record record) {
  double rounds[kRounds];
  for (double& round : rounds) {
    const uint64_t began = gpuprof::read_clock(CLOCK_THREAD_CPUTIME_ID);
    for (uint64_t i = 0; i < kCalls; i++) record((i * 0x9e3779b97f4a7c15) >> (34 + i % 16));
    round = static_cast<double>(gpuprof::read_clock(CLOCK_THREAD_CPUTIME_ID) - began) / kCalls;
  }
  std::sort(rounds, rounds + kRounds);
  printf("%-36s %6.1f ns a record\n", label, rounds[kRounds / 2]);
  return rounds[kRounds / 2];
}

}  // namespace

int main() {
  gpuprof_counter_t* counter = gpuprof_counter("counter");
  gpuprof_histogram_t* histogram = gpuprof_histogram("histogram");
  gpuprof_frame_t* frame = gpuprof_profile("profile", "frame");
  gpuprof_histogram_t* volatile inert = nullptr;
  if (counter == nullptr || histogram == nullptr || frame == nullptr) {
    fputs("the probe library is not attached\n", stderr);
    return 2;
  }
  static std::atomic<uint64_t> total{0};
  measure("baseline: one atomic addition", [](uint64_t value) { total.fetch_add(value, std::memory_order_relaxed); });
  measure("baseline: read the clock", [](uint64_t) { gpuprof_now(); });
  measure("no profiler", [&](uint64_t value) { gpuprof_record(inert, value); });
  const double counter_ns = measure("counter", [&](uint64_t value) { gpuprof_add(counter, value); });
  const double histogram_ns = measure("histogram", [&](uint64_t value) { gpuprof_record(histogram, value); });
  measure("frame of a profile", [&](uint64_t value) { gpuprof_sample(frame, value); });
  measure("counter, found by name each time",
          [](uint64_t value) { gpuprof_add(gpuprof_counter("engine_steps"), value); });
  measure("scope timer", [&](uint64_t) { const gpuprof::ScopeTimer timer(histogram); });

  std::thread([&] {
    measure("counter, from a second thread", [&](uint64_t value) { gpuprof_add(counter, value); });
    measure("histogram, from a second thread", [&](uint64_t value) { gpuprof_record(histogram, value); });
  }).join();

  const auto* cells = reinterpret_cast<const uint64_t*>(counter);
  const bool counted = cells[GPUPROF_SUM_] + cells[GPUPROF_OWNED_SUM_] == 2 * total;
  const bool met = counted && counter_ns <= kCounterLimitNs && histogram_ns <= kHistogramLimitNs;
  printf("every record counted, a counter at most %.0f ns, a histogram at most %.0f: %s\n", kCounterLimitNs,
         kHistogramLimitNs, met ? "met" : "NOT MET");
  return met ? 0 : 1;
}
