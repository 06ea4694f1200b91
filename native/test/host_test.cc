// Idle time, sites and ranges.
#include <map>

#include "core/profile.h"
#include "test/harness/check.h"
#include "test/harness/load.h"

namespace gpuprof::test {
namespace {

constexpr uint64_t kStart = 1000 * kSecond;

ThreadSample thread_in(int id, uint64_t launches, gpuprof_idle_cause cause, std::string stack = "") {
  return {id, 1, launches, cause, GPUPROF_CALL_NONE, 0, std::move(stack), "worker"};
}

void run_kernel(Profile& profile, Span span) {
  Profile::Batch batch(profile);
  batch.add_kernel(batch.name("kernel"), 0, span);
}

PROPERTY(only_samples_in_gaps_are_charged_and_each_once, 30) {
  Profile profile(100 * kMillisecond);
  uint64_t time = kStart;
  std::vector<uint64_t> expected;
  Tables tables;
  for (int i = 0; i < 200; i++) {
    const Span busy{time, time + random.between(2, 20 * kMillisecond)};
    time = busy.end + random.between(1, 20 * kMillisecond);
    profile.idle().add({random.between(busy.start, busy.end - 1), 1, {thread_in(1, 0, GPUPROF_IDLE_LAUNCHING)}});
    profile.idle().add(
        {expected.emplace_back(random.between(busy.end, time - 1)), 1, {thread_in(1, 0, GPUPROF_IDLE_GC)}});
    // The kernel is placed only after its samples have been looked at.
    Profile::Batch(profile).idle().set_settled(0, busy.start);
    if (random.one_in(40)) snapshot_of(profile, time + 2 * kSecond, false);
    run_kernel(profile, busy);
  }
  std::vector<uint64_t> charged;
  for (const gpuprof_idle_sample& sample : snapshot_of(profile, time).idle_samples) charged.push_back(sample.at_ns);
  CHECK(charged == expected);
}

TEST(a_gap_is_charged_to_the_thread_that_ends_it) {
  Profile profile(100 * kMillisecond);
  run_kernel(profile, {kStart, kStart + 10});
  run_kernel(profile, {kStart + 100, kStart + 200});
  profile.idle().add({kStart + 50, 1, {thread_in(1, 5, GPUPROF_IDLE_BLOCKED), thread_in(2, 7, GPUPROF_IDLE_PYTHON)}});
  profile.idle().add({kStart + 150, 1, {thread_in(2, 8, GPUPROF_IDLE_BLOCKED), thread_in(1, 5, GPUPROF_IDLE_BLOCKED)}});
  const Tables tables = snapshot_of(profile, kStart + 300);
  CHECK_EQ(tables.idle_samples.size(), 1U);
  CHECK(tables.idle_samples[0].cause == GPUPROF_IDLE_PYTHON);
}

TEST(a_stack_that_recurs_finds_room_after_a_flood_of_others) {
  Profile profile(100 * kMillisecond);
  run_kernel(profile, {kStart, kStart + 1});
  Tables tables;
  for (uint64_t i = 0; i < 20000; i++) {
    const std::string stack =
        (i < 19990 ? "import (m.py:" + std::to_string(i) + ")" : "step (s.py:1)") + "\nmain (m.py:1)";
    profile.idle().add({kStart + 10 + i, 1, {thread_in(1, 0, GPUPROF_IDLE_PYTHON, stack)}});
    if (i % 5000 == 4999) tables = snapshot_of(profile, kStart + 11 + i);
  }
  CHECK_EQ(tables.text(tables.idle_samples[19000].stack), GPUPROF_NAME_OTHER);
  CHECK_EQ(tables.text(tables.idle_samples.back().stack), "step (s.py:1)\nmain (m.py:1)");
}

TEST(a_rows_sites_are_bounded_and_lose_no_launch) {
  Texts texts;
  Sites sites(texts);
  const RangeId range = ranges::find(kNoRange, "step");
  for (int i = 0; i < 10000; i++)
    sites.add(0, {texts.intern(Texts::kCallSite, std::to_string(i)), range}, kNoRange, GPUPROF_PHASE_NONE, 1, 5);
  uint64_t calls = 0;
  for (const gpuprof_site& site : sites.table()) {
    if (texts.all().substr(site.range.offset, site.range.length) == "step") calls += site.calls;
  }
  CHECK_EQ(calls, 10000U);
  CHECK_LE(sites.table().size(), 40U);
}

TEST(a_launch_keeps_its_place_when_other_code_is_unloaded) {
  LaunchTable table;
  uint32_t registers = 32;
  const auto find = [&](uint32_t blocks) {
    return table.find(&table, {{blocks, 1, 1}, {128, 1, 1}, 0, 0, 0, 0},
                      [&](gpuprof_launch& launch) { launch.registers = registers; });
  };
  const LaunchId first = find(1), second = find(2);
  table.forget_handles();
  CHECK(find(1) == first);
  registers = 64;  // Other code has the handle now.
  CHECK(find(2) > second);
  for (uint32_t blocks = 3; find(blocks) != kNoLaunch;) blocks++;
  table.forget_handles();
  registers = 32;
  CHECK(find(1) == first && find(2) == kNoLaunch);
}

TEST(kernels_with_neighbouring_handles_do_not_share_a_launch) {
  LaunchTable table;
  alignas(256) const std::array<char, 256> handles{};
  const auto find = [&](const void* code, uint32_t blocks) {
    return table.find(code, {{blocks, 1, 1}, {128, 1, 1}, 0, 0, 0, 0}, [](gpuprof_launch& /*launch*/) {});
  };
  CHECK(find(handles.data(), 132) != find(&handles[128], 4));
}

TEST(names_of_ranges_lose_their_counters) {
  const std::map<std::string, std::string> cases{
      {"[Executor] _forward_step 1234: 2 ctx reqs", "[Executor] _forward_step N: N ctx reqs"},
      {"execute_context_1(512)_generation_8(8)", "execute_context_N(N)_generation_N(N)"},
      {"model.layers.17.fc2 bf16 step1234", "model.layers.N.fc2 bf16 stepN"},
      {"req-3fa85f64-5717-4562-b3fc-2c963f66afa6 at 0x7fab", "req-N at N"},
      {"a > b\nc", "a / b c"}};
  for (const auto& [name, expected] : cases) {
    char buffer[ranges::kMaxName];
    const std::string shown_name(ranges::without_counters(name, buffer));
    CHECK_EQ(shown_name, expected);
  }
}

TEST(ranges_past_the_limit_are_other_inside_their_outer_range) {
  const RangeId outer = ranges::find(kNoRange, "step");
  RangeId last = kNoRange;
  for (size_t i = 0; i < 3 * ranges::kMax; i++) last = ranges::find(outer, "name " + std::to_string(i));
  CHECK_EQ(ranges::path_of(last), "step > (other)");
  CHECK_EQ(ranges::path_of(ranges::find(outer, "name 0")), "step > name 0");
}

TEST(a_program_with_no_python_has_causes_and_its_threads_name) {
  const Tables tables =
      Load(script("repeat 40; kernel a 1ms; sync; sleep 10ms; end"), {"GPUPROF_IDLE_SAMPLE_HZ=500"}).finish();
  size_t blocked = 0;
  for (const gpuprof_idle_sample& sample : tables.idle_samples) {
    if (sample.cause == GPUPROF_IDLE_BLOCKED && tables.text(sample.thread) == "load" && sample.stack.length == 0)
      blocked++;
  }
  CHECK_LE(20U, blocked);
  CHECK_EQ(tables.header.stacks.read, 0U);
}

TEST(a_thread_that_has_ended_is_not_said_to_be_waiting) {
  const Load load(script("threads 1; kernel a 300ms; sync; end; say ended; await-stdin"));
  load.await_output("ended");
  load.await([](const Tables& now) { return now.eager("a").timing.calls == 1; });
  load.await([](const Tables& now) { return now.progress.at(0).call == GPUPROF_CALL_NONE; }, 20 * kSecond);
}

}  // namespace
}  // namespace gpuprof::test
