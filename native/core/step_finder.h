#pragma once

#include <deque>
#include <optional>

#include "core/clock.h"
#include "core/fixed_array.h"
#include "core/step_marks.h"

namespace gpuprof {

using StepNumber = uint32_t;

// A step as the host made it.
struct FoundStep {
  StepNumber number = 0;
  Span calls;             // From its first to its last.
  uint64_t work_end = 0;  // As far as its launches have been given their times.
  uint32_t count = 1;     // Steps too short to be kept apart share an entry.
  Phase phase;
  bool marked = false;
  StepEvidence evidence;
};

// Divides one context's calls into steps. A step ends at the engine's next mark, or else where the host takes the
// result of a pass through the model: at a copy from the GPU, or in a program that makes none, at a wait.
class StepFinder {
 public:
  // These two come ahead of the calls around them.
  void expect(step_marks::Entry mark) { marks_.push_back(mark); }
  void expect_wait(Span wait) { waits_.push_back(wait); }

  // Calls come in their order, and each gives the step that it is in.
  StepNumber add_kernel(uint64_t at, KernelRole role, uint32_t grid_x, uint64_t blocks, bool collective);
  StepNumber add_replay(uint64_t at, const StepEvidence& graph, bool collective);
  // `readback` is its size if it brings data to the host.
  StepNumber add_transfer(uint64_t at, uint64_t readback);
  // No call before this time is still to come. With `last`, none at all.
  void reach(uint64_t time, bool last);

  StepNumber open_step() const { return open_.number; }
  uint64_t open_since() const { return open_.calls.start; }
  // Otherwise the open step's launches may only trail the last.
  bool has_pass() const { return open_.evidence.kernels != 0 && open_.evidence.kernels * 8 >= largest_pass_; }
  // Work in such a step should wait, since its phase will soon be known.
  bool is_undecided(StepNumber step) const;
  gpuprof_phase phase_of(StepNumber step) const { return static_cast<gpuprof_phase>(phases_[step % kRemembered]); }
  void note_work_end(StepNumber step, uint64_t end);

  std::deque<FoundStep> found;

 private:
  static constexpr size_t kRemembered = 65536;
  static constexpr uint32_t kNoReadbackYet = UINT32_MAX;

  void catch_up(uint64_t time);
  void enter(uint64_t at);
  void follow_logits(uint64_t next_call);
  bool trails(uint32_t kernels, uint64_t next_call) const;
  void follow_short_steps(uint64_t next_call);
  void take_mark(step_marks::Entry entry);
  bool follows_pass();
  void take_result(uint64_t at, uint64_t readback);
  void decide(Phase phase);
  void close(uint64_t readback);

  std::deque<step_marks::Entry> marks_;
  std::deque<Span> waits_;
  FoundStep open_;
  bool decided_ = false;
  bool in_mark_ = false;
  bool waited_ = false;  // Since the last call.
  bool is_engine_ = false;
  uint64_t active_until_ = 0;  // The last call, or the end of a wait that followed it with no pause.
  uint32_t kernels_at_result_ = 0;  // Of the open step, when the host last took a result.
  uint32_t largest_pass_ = 0;       // Of late, in kernels.
  uint32_t kernels_at_wait_ = 0;
  uint32_t waits_with_no_readback_ = kNoReadbackYet;
  // What the open step has read back, while it may have further passes.
  struct Logits {
    uint64_t bytes = 0;
    bool were_last_call = false;
    std::optional<Span> wait;  // The first since the last pass.
  } logits_;
  PhaseInference inference_;
  FixedArray<uint8_t> phases_{kRemembered};
};

}  // namespace gpuprof
