// Busy time, overlap, gaps and the timeline, against a count of every nanosecond.
#include <map>

#include "test/harness/check.h"
#include "test/harness/tables.h"

namespace gpuprof::test {
namespace {

constexpr uint64_t kOrigin = 1000 * kSecond;
constexpr uint64_t kBucket = 500;
constexpr const char* kNames[] = {"a", "b", "c"};

struct Expected {
  uint64_t busy_ns = 0;
  uint64_t first_ns = 0;
  gpuprof_timing gaps{};
  std::array<uint64_t, GPUPROF_GAP_BUCKETS> gap_counts{};
  std::map<uint64_t, uint64_t> buckets;
};

Expected count_each_nanosecond(const std::vector<bool>& busy) {
  Expected expected;
  uint64_t idle = 0;
  for (uint64_t at = 0; at < busy.size(); at++) {
    idle++;
    if (!busy[at]) continue;
    if (expected.busy_ns++ == 0) {
      expected.first_ns = kOrigin + at;
    } else if (const uint64_t gap = idle - 1; gap != 0) {
      add_call(expected.gaps, gap);
      size_t bucket = 0;
      while (gap > uint64_t{1} << bucket) bucket++;
      expected.gap_counts[bucket]++;
    }
    idle = 0;
    expected.buckets[kOrigin + at / kBucket * kBucket]++;
  }
  return expected;
}

PROPERTY(busy_time_is_the_union_in_any_order_of_arrival, 200) {
  Profile profile(kBucket);
  std::vector<bool> busy(6000);
  uint64_t sum = 0;
  const uint64_t longest = random.one_in(2) ? 20 : 900;
  const uint64_t count = random.between(1, 300);
  for (uint64_t i = 0; i < count; i++) {
    const uint64_t start = random.between(0, 5000);
    const uint64_t length = random.between(1, longest);
    for (uint64_t at = start; at < start + length; at++) busy[at] = true;
    sum += length;
    if (random.one_in(40)) snapshot_of(profile, kOrigin + busy.size(), false);
    Profile::Batch batch(profile);
    batch.add_kernel(batch.name(kNames[i % 3]), 0, {kOrigin + start, kOrigin + start + length});
  }

  const Tables got = snapshot_of(profile, kOrigin + busy.size());
  const Expected expected = count_each_nanosecond(busy);
  const gpuprof_device& device = got.devices.at(0);
  CHECK_EQ(device.busy_ns, expected.busy_ns);
  CHECK_EQ(device.first_ns, expected.first_ns);
  CHECK_EQ(device.kernel_ns, sum);
  CHECK_EQ(got.eager().timing.calls, count);
  CHECK_EQ(got.eager().timing.total_ns, sum);
  CHECK_EQ(got.eager().overlap_ns, sum - expected.busy_ns);
  CHECK_EQ(device.gaps.calls, expected.gaps.calls);
  CHECK_EQ(device.gaps.total_ns, expected.gaps.total_ns);
  CHECK_EQ(device.gaps.max_ns, expected.gaps.max_ns);
  CHECK(std::equal(expected.gap_counts.begin(), expected.gap_counts.end(), device.gap_counts));
  std::map<uint64_t, uint64_t> buckets;
  for (const gpuprof_slice& slice : got.slices) buckets[slice.bucket_start_ns] += slice.ns;
  CHECK(buckets == expected.buckets);
}

PROPERTY(busy_time_is_split_evenly_in_any_order_of_arrival, 100) {
  // Every count of running kernels divides this, so nothing is rounded.
  constexpr uint64_t kStep = 27720;
  Profile profile(kSecond);
  std::vector<Span> spans(random.between(1, 12));
  std::array<uint64_t, 40> running{};
  for (size_t i = 0; i < spans.size(); i++) {
    spans[i].start = random.between(0, 20);
    spans[i].end = spans[i].start + random.between(1, 20);
    for (uint64_t at = spans[i].start; at < spans[i].end; at++) running[at]++;
    if (random.one_in(3)) snapshot_of(profile, kOrigin + kSecond, false);
    Profile::Batch batch(profile);
    batch.add_kernel(batch.name(("k" + std::to_string(i)).c_str()), 0,
                     {kOrigin + spans[i].start * kStep, kOrigin + spans[i].end * kStep});
  }
  const Tables got = snapshot_of(profile, kOrigin + kSecond);
  for (size_t i = 0; i < spans.size(); i++) {
    uint64_t busy = 0;
    for (uint64_t at = spans[i].start; at < spans[i].end; at++) busy += kStep / running[at];
    const gpuprof_kernel row = got.eager("k" + std::to_string(i));
    CHECK_EQ(row.timing.total_ns, spans[i].length() * kStep);
    CHECK_EQ(row.timing.total_ns - row.overlap_ns, busy);
  }
}

TEST(busy_time_stays_exact_past_the_intervals_it_keeps) {
  Profile profile(kSecond);
  constexpr uint64_t kCount = 3 * BusyTime::kMaxKept;
  {
    Profile::Batch batch(profile);
    for (uint64_t i = 0; i < kCount; i++)
      batch.add_kernel(batch.name("a"), 0, {kOrigin + 10 * i, kOrigin + 10 * i + 7});
  }
  snapshot_of(profile, kOrigin + kSecond, false);
  {
    Profile::Batch batch(profile);
    batch.add_kernel(batch.name("late"), 0, {kOrigin, kOrigin + 5});
  }
  const Tables got = snapshot_of(profile, kOrigin + kSecond);
  CHECK_EQ(got.devices.at(0).busy_ns, 7 * kCount);
  CHECK_EQ(got.devices.at(0).gaps.calls, kCount - 1);
  CHECK_EQ(got.devices.at(0).gaps.total_ns, 3 * (kCount - 1));
  CHECK_EQ(got.header.records.late, 1U);
  CHECK_EQ(got.eager("late").timing.total_ns, 5U);
}

TEST(busy_time_never_exceeds_the_time_published) {
  Profile profile(kSecond);
  {
    Profile::Batch batch(profile);
    batch.add_kernel(batch.name("a"), 0, {kOrigin, kOrigin + 100});
  }
  CHECK_EQ(snapshot_of(profile, kOrigin + 60).header.published_ns, kOrigin + 100);
}

}  // namespace
}  // namespace gpuprof::test
