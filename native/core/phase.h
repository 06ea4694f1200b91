#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "gpuprof/segment.h"

namespace gpuprof {

struct KernelRole {
  bool uses_kv_cache = false;  // Only an inference engine has one.
  bool block_per_token = false;
};
KernelRole role_of(std::string_view symbol);

// What some launches tell of the step that they are in.
struct StepEvidence {
  uint32_t kernels = 0;
  uint32_t largest_replay = 0;  // In kernels.
  uint64_t blocks = 0;
  bool uses_kv_cache = false;
  bool has_collectives = false;

  void add_kernel(KernelRole role, uint32_t grid_x, uint64_t all_blocks);
  void add_replay(const StepEvidence& graph);
  void end_pass() {
    earlier_tokens_ = tokens();
    votes_ = {};
  }
  // How many tokens go through the model, padding included; 0 if no kernel shows it.
  uint32_t tokens() const;
  StepEvidence of_any_size() const {
    StepEvidence any = *this;
    any.votes_ = {};
    return any;
  }

 private:
  // Norms of heads and of the outputs have other sizes, so the commonest counts.
  struct Vote {
    uint32_t tokens = 0, kernels = 0;
  };
  void add_vote(Vote vote);

  std::array<Vote, 4> votes_{};
  uint32_t earlier_tokens_ = 0;
};

struct Phase {
  gpuprof_phase name = GPUPROF_PHASE_NONE;
  uint32_t batch = 0;  // Its sequences; 0 if that is not known.
};

// Tells the phases of an engine that does not mark its steps. A step reads back one result for each sequence, so
// it is decode if it holds no more tokens than that.
class PhaseInference {
 public:
  // No engine reads back less for a token's logits.
  static constexpr uint64_t kLeastLogitsBytes = 16384;

  // `readback` is the size of the step's results, or 0. `call` is when the step began.
  Phase infer(const StepEvidence& step, uint64_t readback, uint64_t call);
  // The sequences of the last step may all have ended.
  void note_pause() { previous_ = {}; }
  // For a step that cannot be waited for any longer.
  static Phase infer_unfinished(const StepEvidence& step);

 private:
  uint32_t sequences_in(uint64_t readback, uint32_t tokens);
  gpuprof_phase of_prompts(uint32_t tokens, uint32_t sequences, uint64_t call) const;

  // The steps whose results showed ids of 4 bytes, and of 8.
  uint64_t narrow_ids_ = 0, wide_ids_ = 0;
  uint64_t logits_bytes_ = 0;  // Of one sequence.
  Phase previous_;
  uint64_t decoded_at_ = 0;
};

}  // namespace gpuprof
