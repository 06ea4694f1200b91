// The estimator of light mode, on a simulated host and GPU that run faster than the clock.
#include "cuda/intercept/stream_queues.h"

#include <cstdio>
#include <set>

#include "core/text.h"
#include "cuda/intercept/ticks.h"
#include "test/harness/check.h"
#include "test/harness/simulation.h"

namespace gpuprof::test {
namespace {

using namespace cuda;

enum Family : uint8_t { kSteady, kHeavyTailed, kTwoPeaked, kDrifting };

// Those of two peaks are wide: a call in 50 takes 150 times as long, and a run lasts seconds.
constexpr uint64_t kWidestMedianPercent[] = {4, 45, 150, 8};

// One kernel is of the family, and each other may be.
void add_kernels(Simulation& simulation, Random& random, Family family) {
  for (uint64_t i = 0, count = random.between(1, 4); i < count; i++) {
    const uint64_t ns = (random.one_in(2) ? random.between(3, 30) : random.between(30, 400)) * kMicrosecond;
    standin::Variation variation;
    if (i == 0 || random.one_in(3)) {
      if (family == kHeavyTailed) variation.tail_index = random.between(120, 300);
      if (family == kTwoPeaked) variation = {0, ns * random.between(3, 300), random.between(2, 100)};
      if (family == kDrifting) variation.drift_percent = random.between(5, 100);
    }
    simulation.add_kernel("k" + std::to_string(i), ns, variation);
  }
}

Simulation::Host random_host(Random& random) {
  const uint64_t rounds_a_wait[] = {1, 5, 50, UINT64_MAX};
  return {(random.one_in(2) ? random.between(8, 20) : random.between(20, 300)) * kMicrosecond,
          rounds_a_wait[random.between(0, 3)]};
}

void check_margins_hold(Family family) {
  const auto first = static_cast<uint64_t>(number_variable("TEST_SEED", 1, 1e15, 1));
  const auto seeds = static_cast<uint64_t>(number_variable("TEST_CASES", 1, 1e6, 40));
  uint64_t cases = 0;
  uint64_t held = 0;
  std::vector<double> margins;
  for (uint64_t seed = first; seed < first + seeds; seed++) {
    Random random(seed * 4 + family);
    Simulation simulation(seed, random_host(random));
    add_kernels(simulation, random, family);
    simulation.run(random.between(1, 4) * kSecond);
    simulation.finish();
    for (const Simulation::Kernel& kernel : simulation.kernels) {
      const double margin = margin_of(kernel.error) + simulation.unattributed_ns;
      cases++;
      held += std::abs(kernel.estimated_ns - kernel.true_ns) <= margin ? 1 : 0;
      margins.push_back(margin / kernel.true_ns);
    }
  }
  std::sort(margins.begin(), margins.end());
  const auto median_percent = static_cast<uint64_t>(100 * margins[margins.size() / 2]);
  if (!variable("TEST_CASES").empty()) {
    printf("family %d: the margin held in %s of %s; its median is %s%%\n", family, shown(held).c_str(),
           shown(cases).c_str(), shown(median_percent).c_str());
  }
  CHECK_LE(cases * 9, held * 10);
  // A margin that says nothing would hold too.
  CHECK_LE(median_percent, kWidestMedianPercent[family]);
}

SLOW_TEST(estimator_margins_hold_for_steady_kernels) { check_margins_hold(kSteady); }
SLOW_TEST(estimator_margins_hold_for_heavy_tailed_kernels) { check_margins_hold(kHeavyTailed); }
SLOW_TEST(estimator_margins_hold_for_two_peaked_kernels) { check_margins_hold(kTwoPeaked); }
SLOW_TEST(estimator_margins_hold_for_drifting_kernels) { check_margins_hold(kDrifting); }

PROPERTY(estimator_settles_each_launch_once_and_within_the_wall_clock, 24) {
  Simulation simulation(random.between(1, 1000), random_host(random));
  add_kernels(simulation, random, static_cast<Family>(random.between(0, 3)));
  simulation.breaks_one_event_in = random.one_in(2) ? 5 : 0;
  const uint64_t began = Simulation::now();
  simulation.run(kSecond);
  simulation.finish(random.one_in(2));
  double all_ns = simulation.unattributed_ns;
  for (const Simulation::Kernel& kernel : simulation.kernels) {
    CHECK_EQ(kernel.settled_calls, kernel.calls);
    all_ns += kernel.estimated_ns;
  }
  CHECK_LE(static_cast<uint64_t>(all_ns), Simulation::now() - began);
  CHECK_LE(simulation.overlap_ns, static_cast<uint64_t>(all_ns / 100));
  CHECK_EQ(simulation.events_out(), 0U);
}

PROPERTY(estimator_neither_loses_nor_multiplies_a_rare_long_call, 24) {
  const uint64_t rounds_a_wait[] = {10, 100, UINT64_MAX};
  Simulation simulation(random.between(1, 1000), {10 * kMicrosecond, rounds_a_wait[random.between(0, 2)]});
  simulation.add_kernel("gemm", random.between(200, 500) * kMicrosecond, {});
  const bool collective = random.one_in(2);
  Simulation::Kernel& slow = simulation.add_kernel(collective ? "ncclAllReduce" : "other", 20 * kMicrosecond, {});
  // It is among the first calls, which are timed, or else most likely is not.
  simulation.run(random.one_in(3) ? 1 : random.between(100, 1000) * kMillisecond);
  slow.once_ns = kSecond;
  simulation.run(3 * kSecond);
  simulation.finish();
  const Simulation::Kernel& gemm = simulation.kernels[0];
  const auto ms = [](double ns) { return static_cast<uint64_t>(std::abs(ns) / kMillisecond); };
  CHECK_LE(ms(gemm.estimated_ns - gemm.true_ns), 20U);
  CHECK_LE(ms(slow.estimated_ns + (collective ? 0 : simulation.unattributed_ns) - slow.true_ns), 20U);
}

PROPERTY(estimator_takes_no_stall_of_the_host_for_gpu_time, 12) {
  Simulation simulation(random.between(1, 1000), {10 * kMicrosecond, random.between(1, 10)});
  for (const char* name : {"a", "b"}) simulation.add_kernel(name, random.between(20, 200) * kMicrosecond, {});
  simulation.stalls_one_wait_in = random.between(5, 50);
  simulation.run(4 * kSecond);
  simulation.finish();
  for (const Simulation::Kernel& kernel : simulation.kernels) {
    const double most_ns = kernel.estimated_ns + simulation.unattributed_ns;
    CHECK_LE(static_cast<uint64_t>(100 * most_ns / kernel.true_ns), 105U);
  }
}

PROPERTY(estimator_forgets_a_gpu_that_was_shared, 12) {
  Simulation simulation(random.between(1, 1000), {15 * kMicrosecond, 50});
  for (const char* name : {"a", "b", "c"}) simulation.add_kernel(name, 4 * kMicrosecond, {0, 2 * kMillisecond, 3});
  simulation.run(2 * kSecond);
  for (Simulation::Kernel& kernel : simulation.kernels) kernel.variation = {};
  simulation.run(kSecond);
  for (Simulation::Kernel& kernel : simulation.kernels) kernel.true_ns = kernel.estimated_ns = 0;
  simulation.run(2 * kSecond);
  for (const Simulation::Kernel& kernel : simulation.kernels) {
    CHECK_LE(static_cast<uint64_t>(100 * std::abs(kernel.estimated_ns / kernel.true_ns - 1)), 4U);
  }
}

PROPERTY(estimator_keeps_to_its_budget_whatever_the_pauses, 6) {
  Simulation simulation(random.between(1, 1000), {12 * kMicrosecond, 1});
  for (int i = 0; i < 60; i++) simulation.add_kernel("k" + std::to_string(i), random.between(2, 9) * kMicrosecond, {});
  simulation.run(kSecond / 2);
  simulation.sampling_ns = 0;
  for (int turn = 0; turn < 40; turn++) {
    simulation.pause(random.between(0, 3 * kSecond));
    simulation.run(30 * kMillisecond);
  }
  CHECK_LE(simulation.sampling_ns, 1200 * kMillisecond / 250);
}

bool within(uint64_t tolerance, uint64_t a, uint64_t b) { return std::max(a, b) - std::min(a, b) <= tolerance; }

PROPERTY(ticks_of_any_rate_give_the_time_and_a_wild_one_stays_near, 200) {
  const uint64_t ticks_a_microsecond = random.between(25, 5000);
  const uint64_t origin = UINT64_MAX - random.between(0, 1000 * kMillisecond);  // The counter wraps.
  const auto reading = [&](uint64_t us) {
    return TickScale::Reading{origin + us * ticks_a_microsecond, 100 * kSecond + us * kMicrosecond};
  };
  TickScale scale(reading(0));
  for (uint64_t from = 0; from < 1000000;) {
    const uint64_t to = from + random.between(1, 200000);
    const TickScale::Reading launch = reading(random.between(from, to));
    scale.advance(reading(to));
    CHECK(within(2, scale.time_of(launch.ticks), launch.ns));
    const uint64_t wild = scale.time_of(random.between(0, UINT64_MAX / 2) * 2);
    CHECK_LE(wild, reading(to).ns);
    CHECK_LE(reading(from).ns - 2 * kSecond, wild);
    from = to;
  }
}

TEST(calibration_keeps_no_sample_for_being_long) {
  const Calibration calibration;
  Bracket bracket;
  bracket.launching_ns = 5 * kMicrosecond;
  const auto measure = [&](uint64_t between_us, double usual_us) {
    Bracket::Reading reading{{}, 0, between_us * kMicrosecond};
    const bool representative = calibration.measure(bracket, Subject::kKernel, usual_us * kMicrosecond, reading);
    return std::pair(reading.length.value_or(0), representative);
  };
  CHECK(within(3000, measure(55, 50).first, 50 * kMicrosecond) && measure(55, 50).second);
  CHECK(measure(12, 50).first != 0 && measure(12, 50).second);
  // On an idle GPU the events around a short kernel time the host.
  CHECK_EQ(measure(12, 3).first, 0U);
  CHECK(measure(500, 3).first != 0 && !measure(500, 3).second);
  bracket.closing_ns = 4 * kMillisecond;
  CHECK_EQ(measure(4057, 50).first, 0U);
}

}  // namespace
}  // namespace gpuprof::test
