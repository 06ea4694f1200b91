#include "core/host_waits.h"

#include <algorithm>

#include "test/harness/check.h"

namespace gpuprof::test {
namespace {

constexpr uint64_t kFirstWait = 1000 * kSecond;

uint64_t union_length(std::vector<Span> spans) {
  std::sort(spans.begin(), spans.end(), [](const Span& a, const Span& b) { return a.start < b.start; });
  uint64_t total = 0;
  uint64_t covered = 0;
  for (const Span& span : spans) {
    total += std::max(span.end, covered) - std::max(span.start, covered);
    covered = std::max(covered, span.end);
  }
  return total;
}

PROPERTY(host_waits_that_are_reported_late_and_in_parts_count_once, 100) {
  HostWaits waits(kMillisecond);
  std::vector<Span> spans(random.between(1, 200));
  uint64_t sum = 0;
  for (Span& span : spans) {
    span.start = kFirstWait + random.between(0, 10000);
    span.end = span.start + random.between(1, 200);
    sum += span.length();
    const uint64_t part = random.between(span.start, span.end);
    waits.add(GPUPROF_WAIT_EVENT, {span.start, part}, span.start, false);
    waits.add(GPUPROF_WAIT_EVENT, span, part, true);
  }
  std::vector<gpuprof_slice> slices;
  const gpuprof_waits got = waits.collect(kFirstWait, slices).totals;
  CHECK_EQ(got.any_thread_ns, union_length(spans));
  CHECK_EQ(got.kinds[GPUPROF_WAIT_EVENT].total_ns, sum);
  CHECK_EQ(got.kinds[GPUPROF_WAIT_EVENT].calls, spans.size());
}

PROPERTY(host_wait_is_the_union_over_threads_and_never_exceeds_elapsed, 100) {
  struct Thread {
    HostWaits::Ticket ticket = HostWaits::kNoTicket;
    gpuprof_wait_kind kind = GPUPROF_WAIT_CONTEXT;
    uint64_t since = 0;
  };
  HostWaits waits(kMillisecond);
  std::vector<Thread> threads(random.between(1, 8));
  std::vector<Span> blocked;
  gpuprof_waits expected{};
  uint64_t now = kFirstWait;
  uint64_t in_slices = 0;
  const auto end_wait = [&](Thread& thread) {
    waits.end(thread.ticket, now);
    thread.ticket = HostWaits::kNoTicket;
    if (thread.kind == GPUPROF_WAIT_COPY && now - thread.since < HostWaits::kBlockingCopyNs) return;
    expected.kinds[thread.kind].calls++;
    expected.kinds[thread.kind].total_ns += now - thread.since;
    if (thread.kind != GPUPROF_WAIT_STREAM_ON_EVENT) blocked.push_back({thread.since, now});
  };
  const auto collect = [&] {
    std::vector<gpuprof_slice> slices;
    const HostWaits::Reading reading = waits.collect(now, slices);
    for (const gpuprof_slice& slice : slices) in_slices += slice.ns;
    CHECK_LE(reading.totals.any_thread_ns, reading.covered.start == 0 ? 0 : reading.covered.length());
    return reading;
  };

  for (uint64_t steps = random.one_in(10) ? 30000 : 300; steps > 0; steps--) {
    now += random.between(1, 20 * kMicrosecond);
    Thread& thread = threads[random.between(0, threads.size() - 1)];
    if (thread.ticket != HostWaits::kNoTicket) {
      end_wait(thread);
    } else {
      const auto kind = static_cast<gpuprof_wait_kind>(random.between(0, GPUPROF_WAIT_KINDS - 1));
      thread = {waits.begin(kind, now), kind, now};
    }
    if (random.one_in(100)) collect();
  }
  for (Thread& thread : threads) {
    if (thread.ticket != HostWaits::kNoTicket) end_wait(thread);
  }

  const HostWaits::Reading got = collect();
  CHECK_EQ(got.totals.any_thread_ns, union_length(blocked));
  CHECK_EQ(in_slices, got.totals.any_thread_ns);
  uint64_t first = now;
  for (const Span& span : blocked) first = std::min(first, span.start);
  CHECK_EQ(got.covered.start, first);
  for (int kind = 0; kind < GPUPROF_WAIT_KINDS; kind++) {
    CHECK_EQ(got.totals.kinds[kind].calls, expected.kinds[kind].calls);
    CHECK_EQ(got.totals.kinds[kind].total_ns, expected.kinds[kind].total_ns);
  }
}

TEST(host_wait_that_never_ends_shows_while_it_lasts) {
  HostWaits waits(kSecond);
  std::vector<gpuprof_slice> slices;
  waits.end(waits.begin(GPUPROF_WAIT_STREAM_ON_EVENT, kFirstWait), kFirstWait + kSecond);
  CHECK_EQ(waits.collect(kFirstWait + kSecond, slices).covered.start, 0U);
  waits.begin(GPUPROF_WAIT_STREAM, kFirstWait + kSecond);
  const HostWaits::Reading got = waits.collect(kFirstWait + 4 * kSecond, slices);
  CHECK_EQ(got.totals.any_thread_ns, 3 * kSecond);
  CHECK_EQ(got.totals.kinds[GPUPROF_WAIT_STREAM].calls, 0U);
  CHECK_EQ(got.covered.start, kFirstWait + kSecond);
}

}  // namespace
}  // namespace gpuprof::test
