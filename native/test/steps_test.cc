// Steps, on a clock of the test's own: where they end, their phases and lengths, and why one was slow.
#include "test/harness/check.h"
#include "test/harness/tables.h"

namespace gpuprof::test {
namespace {

constexpr uint64_t kLogits = uint64_t{4} * 128256;

// The calls of a program whose GPU runs each kernel as soon as it is free.
class Program {
 public:
  void launch(const char* name, uint32_t blocks = 1, uint64_t ns = 10 * kMicrosecond) {
    Profile::Batch batch(profile_);
    now_ += 2 * kMicrosecond;
    const StepNumber step = batch.steps(0, 0).add_kernel(now_, role_of(name), blocks, blocks, false);
    const uint64_t start = std::max(now_, free_at_);
    batch.add_kernel(batch.name(name), 0, {start, free_at_ = start + ns});
    if (!under_cupti) batch.steps(0, 0).note_work_end(step, free_at_);
  }
  void pass(uint32_t tokens, uint64_t gemm_ns = 20 * kMicrosecond, const char* norm = "reshape_and_cache_flash") {
    for (int layer = 0; layer < 32; layer++) {
      launch(norm, tokens);
      launch("gemm", 132, gemm_ns);
    }
  }
  void replay(uint32_t tokens) {
    StepEvidence graph;
    for (int node = 0; node < 200; node++) graph.add_kernel({true, tokens != 0}, tokens, 1);
    Profile::Batch(profile_).steps(0, 0).add_replay(now_ += kMicrosecond, graph, false);
  }
  void read_back(uint64_t bytes) { Profile::Batch(profile_).steps(0, 0).add_transfer(now_ += kMicrosecond, bytes); }
  void hold_stream(uint64_t ns) { free_at_ = std::max(now_, free_at_) + ns; }
  void wait() {
    const Span waited{now_, std::max(now_, free_at_) + kMicrosecond};
    profile_.waits().add(GPUPROF_WAIT_STREAM, waited, waited.start, true);
    Profile::Batch(profile_).steps(0, 0).expect_wait(waited);
    now_ = waited.end;
  }
  // As llama.cpp runs each part of a step, given as its tokens and its results. It waits before it copies the inputs.
  void step_in_passes(const std::vector<std::pair<uint32_t, uint32_t>>& passes, uint64_t sampling_ns) {
    for (const auto& [tokens, results] : passes) {
      now_ += 30 * kMicrosecond;
      for (int input = 0; input < 3; input++) {
        wait();
        now_ += 8 * kMicrosecond;
        read_back(0);
      }
      pass(tokens);
      if (results != 0) read_back(results * kLogits);
      Profile::Batch(profile_).steps(0, 0).reach(now_, false);
    }
    wait();
    now_ += sampling_ns;
  }
  void step(uint32_t tokens, uint64_t readback, uint64_t gemm_ns = 20 * kMicrosecond) {
    pass(tokens, gemm_ns);
    read_back(readback);
    wait();
  }
  void decode(int steps, uint32_t batch) {
    while (steps-- > 0) step(batch, uint64_t{8} * batch);
  }
  void mark(const char* name) { Profile::Batch(profile_).steps(0, 0).expect({now_ += 100, step_marks::parse(name)}); }
  void spend(uint64_t ns, gpuprof_idle_cause cause, const char* stack = "planted (engine.py:1)") {
    for (const uint64_t end = now_ + ns; now_ < end; now_ += 5 * kMillisecond) {
      const ThreadSample thread{1, 1, 0, cause, GPUPROF_CALL_NONE, 0, stack, "main"};
      profile_.idle().add({now_ + kMillisecond, 5 * kMillisecond, {thread}});
    }
  }

  // As the library's threads do while the program runs.
  void publish() {
    Profile::Batch(profile_).steps(0, 0).reach(now_, false);
    Profile::Batch(profile_).idle().set_settled(0, now_);
    snapshot_of(profile_, now_, false);
  }

  const std::vector<gpuprof_step>& finish() {
    Profile::Batch(profile_).steps(0, 0).reach(now_, true);
    tables = snapshot_of(profile_, std::max(now_, free_at_) + kSecond);
    return tables.steps;
  }
  std::vector<gpuprof_step> slow_steps() {
    std::vector<gpuprof_step> slow = finish();
    slow.erase(std::remove_if(slow.begin(), slow.end(), [](const auto& step) { return step.usual_ns == 0; }),
               slow.end());
    return slow;
  }
  // A letter for each step's phase, and its batch.
  std::string phases() {
    std::string text;
    for (const gpuprof_step& step : finish()) text += "-pdmo"[step.phase] + std::to_string(step.batch) + " ";
    return text;
  }

  Tables tables;
  bool under_cupti = false;  // Its records do not say which step they are of.

 private:
  Profile profile_{100 * kMillisecond};
  uint64_t now_ = 1000 * kSecond, free_at_ = 0;
};

TEST(marks_give_the_requests_of_a_step) {
  const auto parsed = [](const char* name) {
    const step_marks::Mark mark = step_marks::parse(name);
    const Phase phase = step_marks::phase_of(mark);
    return mark == step_marks::kNone ? "none" : "-pdmo"[phase.name] + std::to_string(phase.batch);
  };
  CHECK_EQ(parsed("[Executor] _forward_step 12: 0 ctx reqs, 37 gen reqs"), "d37");
  CHECK_EQ(parsed("[Executor] _forward_step 9: 2 ctx reqs, 4096 ctx tokens, 0 gen reqs"), "p2");
  CHECK_EQ(parsed("execute_context_1(512)_generation_3(3)"), "m4");
  CHECK_EQ(parsed("[Executor] _forward_step 12: some ctx reqs, 1 gen reqs"), "none");
  CHECK_EQ(parsed("execute_context_"), "none");
  CHECK_EQ(parsed("attention"), "none");
}

TEST(a_step_is_decode_if_it_has_a_token_for_each_result) {
  Program ids;
  ids.step(256, 8);
  ids.step(1, 8);
  ids.step(513, 24);
  ids.step(4, 24);
  ids.step(104, 800);
  ids.step(5, 8);
  CHECK_EQ(ids.phases(), "p1 d1 m3 d3 d100 p1 ");

  Program narrow_ids;
  narrow_ids.step(256, 4);
  narrow_ids.step(8, 32);
  CHECK_EQ(narrow_ids.phases(), "p1 d8 ");

  Program logits;
  logits.step(64, kLogits);
  logits.step(64, kLogits);
  logits.step(512, 8 * kLogits);
  logits.step(8, 8 * kLogits);
  CHECK_EQ(logits.phases(), "p1 p1 p8 d8 ");
}

TEST(a_stray_result_of_four_bytes_does_not_inflate_batches) {
  for (const auto& [before, after] : {std::pair{16, 0}, {0, 16}}) {
    Program wide_ids;
    wide_ids.decode(before, 1);
    wide_ids.step(256, 4);
    wide_ids.decode(after, 1);
    wide_ids.step(8, 40);
    CHECK_EQ(wide_ids.finish().back().batch, 5U);
  }
  // In most steps a log probability comes with each id.
  Program narrow_ids;
  for (int round = 0; round < 6; round++) {
    narrow_ids.step(1, 4);
    narrow_ids.decode(8, 2);
  }
  narrow_ids.step(8, 24);
  CHECK_EQ(narrow_ids.finish().back().batch, 6U);
}

TEST(a_step_that_could_be_either_is_other) {
  Program program;
  program.step(2048, 1600);
  program.step(30, 3);
  program.pass(8, kMicrosecond, "layer_norm");
  program.read_back(64);
  CHECK_EQ(program.phases(), "o200 o0 o0 ");
}

TEST(one_large_replay_is_decode_unless_it_holds_a_prompt) {
  Program program;
  for (const auto& [tokens, readback] : {std::pair{0, 8}, {16, 3}, {16, 32}, {512, 8}}) {
    program.replay(tokens);
    program.launch("argmax");
    program.read_back(readback);
  }
  CHECK_EQ(program.phases(), "d0 d16 d0 p1 ");
}

TEST(the_parts_of_a_prompt_and_the_results_of_sampling_make_no_steps) {
  Program program;
  program.decode(1, 1);
  for (int part = 0; part < 8; part++) {
    program.pass(512);
    program.wait();
  }
  for (int result = 0; result < 4; result++) {
    program.read_back(8);
    program.wait();
    program.launch("stopping_criteria");
  }
  program.decode(2, 1);
  CHECK_EQ(program.phases(), "d1 p1 d1 d1 ");
}

TEST(passes_whose_logits_are_sampled_together_are_one_step) {
  // llama-bench does not sample.
  for (const uint64_t sampling_ns : {uint64_t{0}, 300 * kMicrosecond, 5 * kMillisecond}) {
    Program program;
    program.step_in_passes({{512, 0}, {388, 1}}, sampling_ns);
    program.step_in_passes({{1, 1}}, sampling_ns);
    program.step_in_passes({{1, 1}}, sampling_ns);
    program.step_in_passes({{3, 1}, {510, 1}, {200, 1}}, sampling_ns);
    program.step_in_passes({{1, 1}, {2, 2}}, sampling_ns);
    program.step_in_passes({{4, 3}, {512, 0}, {512, 0}}, sampling_ns);
    program.step_in_passes({{3, 3}}, sampling_ns);
    CHECK_EQ(program.phases(), "p1 d1 d1 m3 d3 m3 d3 ");
  }
}

TEST(prompts_that_come_together_after_a_pause_are_no_stall) {
  for (const auto& [pause_ns, phase] : {std::pair{50 * kMillisecond, "m8 "}, {300 * kMillisecond, "p8 "}}) {
    Program program;
    program.decode(9, 8);
    program.spend(pause_ns, GPUPROF_IDLE_BLOCKED);
    program.step(2048, 64);
    CHECK_EQ(program.phases().substr(27), phase);
    for (const gpuprof_step& step : program.tables.steps) CHECK_EQ(step.usual_ns, 0U);
  }
}

TEST(marks_decide_whatever_is_read_back) {
  Program program;
  for (const char* name : {"execute_context_2(90)_generation_0(0)", "execute_context_0(0)_generation_0(0)",
                           "execute_context_0(0)_generation_37(37)"}) {
    const bool works = std::string_view(name).find("0(0)_generation_0") == std::string_view::npos;
    program.mark(name);
    for (int drafts = 0; works && drafts < 3; drafts++) program.step(999, 8);
    program.mark("");
  }
  CHECK_EQ(program.phases(), "p2 d37 ");
  CHECK(program.tables.steps[0].inferred == 0);
}

PROPERTY(a_program_that_is_no_engine_has_each_of_its_steps_and_no_phase, 30) {
  Program program;
  const uint64_t steps = random.between(1, 300), kernels = random.between(1, 40);
  const bool reads_back = random.one_in(2);
  for (uint64_t step = 0; step < steps; step++) {
    for (uint64_t kernel = 0; kernel < kernels; kernel++) program.launch("conv", 64, random.between(1, 20000));
    if (reads_back) program.read_back(4);
    program.wait();
  }
  uint64_t counted = 0, end = 0;
  for (const gpuprof_step& step : program.finish()) {
    CHECK(step.phase == GPUPROF_PHASE_NONE && step.start_ns < step.end_ns && (end == 0 || step.start_ns == end));
    counted += step.count;
    end = step.end_ns;
  }
  CHECK_EQ(counted, steps);
}

TEST(a_host_that_runs_ahead_does_not_give_a_prefills_time_to_the_next_step) {
  Program program;
  for (const uint32_t tokens : {1, 1, 2048, 1, 1}) {
    program.pass(tokens, tokens == 1 ? 100 * kMicrosecond : kMillisecond);
    program.read_back(8);
  }
  std::string milliseconds;
  for (const gpuprof_step& step : program.finish())
    milliseconds += shown((step.end_ns - step.start_ns) / kMillisecond) + " ";
  CHECK_EQ(milliseconds, "3 3 32 3 3 ");
}

TEST(a_wait_for_requests_is_no_part_of_a_step) {
  for (const auto& [cause, tokens] : {std::pair{GPUPROF_IDLE_BLOCKED, 1}, {GPUPROF_IDLE_PYTHON, 300}}) {
    Program program;
    program.decode(20, 1);
    program.launch("clean_up");
    program.spend(3 * kSecond, cause);
    program.step(tokens, 8);
    program.decode(20, 1);
    for (const gpuprof_step& step : program.finish()) CHECK_LE(step.end_ns - step.start_ns, 2 * kMillisecond);
  }
}

TEST(decode_that_is_blocked_where_the_engine_does_not_wait_for_requests_has_stalled) {
  for (const auto& [batch, ns] : {std::pair{1U, 300 * kMillisecond}, {8U, 3 * kSecond}}) {
    Program program;
    program.decode(20, batch);
    for (const uint32_t tokens : {300U, 1U}) {  // The second prompt is cached.
      program.spend(2 * kSecond, GPUPROF_IDLE_BLOCKED, "get (queue.py:1)");
      program.step(tokens, 8);
      program.decode(20, batch);
    }
    program.spend(ns, GPUPROF_IDLE_BLOCKED);
    program.decode(20, batch);
    const std::vector<gpuprof_step> slow = program.slow_steps();
    CHECK_EQ(slow.size(), 1U);
    CHECK(program.tables.text(slow.at(0).stack) == "planted (engine.py:1)");
  }
}

TEST(steps_that_are_quick_to_launch_are_not_averaged_with_the_wait_for_the_next) {
  for (const bool cleans_up : {false, true}) {
    Program program;
    for (int request = 0; request < 10; request++) {
      for (int kernel = 0; kernel < 20; kernel++) program.launch("conv", 64, 100 * kMicrosecond);
      program.read_back(4000);
      program.wait();
      if (cleans_up) program.launch("clean_up");
      program.spend(300 * kMillisecond, GPUPROF_IDLE_BLOCKED);
    }
    for (const gpuprof_step& step : program.finish()) CHECK_EQ((step.end_ns - step.start_ns) / kMillisecond, 2U);
    CHECK_EQ(program.tables.steps.size(), 10U);
  }
}

TEST(a_step_is_not_given_the_work_of_a_long_one_that_follows) {
  for (const bool under_cupti : {false, true}) {
    Program program;
    program.under_cupti = under_cupti;
    program.decode(20, 1);
    program.pass(2048, 2 * kMillisecond);
    program.spend(3 * kSecond, GPUPROF_IDLE_COMPILE);
    program.publish();
    program.step(2048, 8);
    CHECK_EQ(program.slow_steps().size(), 0U);
    CHECK_LE(3 * kSecond, program.tables.steps.back().end_ns - program.tables.steps.back().start_ns);
  }
}

TEST(a_step_is_not_drawn_out_to_a_stray_kernel_in_the_wait_for_requests) {
  for (const bool under_cupti : {false, true}) {
    Program program;
    program.under_cupti = under_cupti;
    program.decode(20, 1);
    program.spend(500 * kMillisecond, GPUPROF_IDLE_BLOCKED);
    program.launch("heartbeat");
    program.spend(300 * kMillisecond, GPUPROF_IDLE_BLOCKED);
    program.read_back(0);  // The copy of its inputs.
    program.step(300, 8);
    for (const gpuprof_step& step : program.finish()) CHECK_LE(step.end_ns - step.start_ns, 2 * kMillisecond);
  }
}

TEST(a_step_under_cupti_lasts_until_its_work_ends_though_a_copy_held_that_up) {
  Program program;
  program.under_cupti = true;
  program.hold_stream(50 * kMillisecond);
  program.step(300, 8);
  const gpuprof_step step = program.finish().at(0);
  CHECK_EQ((step.end_ns - step.start_ns) / kMillisecond, 50U);
}

TEST(a_slow_step_has_the_hosts_cause_and_stack) {
  for (const auto cause : {GPUPROF_IDLE_GC, GPUPROF_IDLE_COMPILE, GPUPROF_IDLE_PYTHON, GPUPROF_IDLE_BLOCKED}) {
    Program program;
    program.decode(20, 8);
    program.spend(200 * kMillisecond, cause);
    program.decode(20, 8);
    const std::vector<gpuprof_step> slow = program.slow_steps();
    CHECK_EQ(slow.size(), 1U);
    CHECK(slow[0].cause == cause && slow[0].usual_ns < 2 * kMillisecond);
    CHECK_EQ((slow[0].end_ns - slow[0].start_ns) / (10 * kMillisecond), 20U);
    CHECK_EQ(program.tables.text(slow[0].stack), "planted (engine.py:1)");
  }
}

TEST(a_slow_step_names_its_kernel_its_peer_or_the_prefill_that_cut_in) {
  Program program;
  for (const char* name : {"moe_dispatch", "ncclDevKernel_AllReduce"}) {
    program.decode(20, 4);
    program.launch(name, 1, 90 * kMillisecond);
  }
  program.decode(20, 4);
  program.step(2052, 40, 2 * kMillisecond);
  program.decode(20, 5);
  const std::vector<gpuprof_step> slow = program.slow_steps();
  CHECK_EQ(slow.size(), 3U);
  CHECK(slow[0].cause == GPUPROF_SLOW_KERNEL && slow[1].cause == GPUPROF_SLOW_PEER &&
        slow[2].cause == GPUPROF_SLOW_PREFILL);
  CHECK_EQ(program.tables.names.substr(slow[0].kernel.offset, slow[0].kernel.length), "moe_dispatch");
}

TEST(a_prefill_that_cuts_in_is_the_cause_unless_the_host_did_something_unusual) {
  for (const gpuprof_idle_cause spent : {GPUPROF_IDLE_PYTHON, GPUPROF_IDLE_GC}) {
    Program program;
    program.decode(9, 8);
    program.pass(264);
    program.spend(40 * kMillisecond, spent);
    program.step(264, 72);
    program.decode(2, 9);
    CHECK_EQ(int{program.slow_steps().at(0).cause}, spent == GPUPROF_IDLE_GC ? int{spent} : int{GPUPROF_SLOW_PREFILL});
  }
}

PROPERTY(prompts_of_any_length_are_not_slow_steps, 10) {
  Program program;
  for (int step = 0; step < 100; step++) {
    const auto tokens = static_cast<uint32_t>(random.between(64, 8192));
    program.step(tokens, 8, tokens * random.between(900, 1100));
  }
  CHECK_EQ(program.slow_steps().size(), 0U);
}

TEST(an_excerpt_holds_a_slow_steps_launches_or_ends_where_they_no_longer_fit) {
  for (const uint64_t more : {0, 5000}) {
    Program program;
    program.decode(20, 8);
    for (uint64_t i = 0; i < more; i++) program.launch("tiny", 0);
    program.decode(1, 8);
    program.spend(100 * kMillisecond, GPUPROF_IDLE_GC);
    program.decode(2, 8);
    const gpuprof_step slow = program.slow_steps().at(0);
    const std::vector<gpuprof_event>& events = program.tables.events;
    const auto excerpt = std::find_if(events.begin(), events.end(), [&](const gpuprof_event& event) {
      return event.kind == GPUPROF_EVENT_EXCERPT && event.start_ns == slow.start_ns;
    });
    CHECK(excerpt != events.end() && excerpt + excerpt->row + 1 == events.end());
    const auto count = [&](gpuprof_event_kind kind) {
      return static_cast<uint64_t>(
          std::count_if(excerpt, events.end(), [&](const auto& each) { return each.kind == kind; }));
    };
    CHECK_EQ(count(GPUPROF_EVENT_KERNEL), more == 0 ? 64U : 4096U);
    CHECK_EQ(count(GPUPROF_EVENT_HOST), more == 0 ? 20U : 0U);
    CHECK((excerpt->start_ns + excerpt->ns == slow.end_ns) == (more == 0));
  }
}

}  // namespace
}  // namespace gpuprof::test
