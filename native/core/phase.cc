#include "core/phase.h"

#include <algorithm>
#include <numeric>

#include "core/clock.h"

namespace gpuprof {
namespace {

struct KnownKernel {
  std::string_view word, with;
  KernelRole role;
};
constexpr KnownKernel kKnownKernels[] = {
    {"reshape_and_cache", "", {true, true}},  // vLLM
    {"concat_and_cache", "", {true, true}},
    {"rms_norm", "4vllm", {true, true}},
    {"paged_attention", "", {true, false}},
    {"unified_attention", "", {true, false}},
    {"RMSNormKernel", "flashinfer", {true, true}},  // SGLang and TensorRT-LLM
    {"KVCache", "", {true, false}},
    {"kv_buffer", "", {true, false}},
    {"store_kv", "", {true, false}},
    {"k_set_rows", "", {true, false}},  // llama.cpp
    {"rms_norm_f32", "", {false, true}},
};

// No engine decodes this many sequences in one step without marking it.
constexpr uint32_t kOnlyPrompts = 1024;
// A check of draft tokens has at most so many for each sequence.
constexpr uint32_t kMostDraftTokens = 8;
// A step counts as prefill if no more than one token in so many can be a decoded one.
constexpr uint32_t kNearlyAllPrompt = 32;
// A result of 4 bytes may be a flag and no id. So many steps with 8 bytes for each token outweigh it.
constexpr uint64_t kStepsToOutweighStray = 16;

// Engines pad a batch to the next size that they have a graph for. An eager launch's grid is known to an eighth.
uint32_t most_tokens_in_decode(uint32_t sequences) {
  uint32_t padded = 1;
  while (padded < sequences && padded < 8) padded *= 2;
  if (sequences > 8) padded = sequences + sequences / 4 + 8;
  return padded + padded / 16;
}

}  // namespace

KernelRole role_of(std::string_view symbol) {
  const auto has = [&](std::string_view word) { return symbol.find(word) != std::string_view::npos; };
  for (const KnownKernel& known : kKnownKernels) {
    if (has(known.word) && has(known.with)) return known.role;
  }
  return {};
}

void StepEvidence::add_kernel(KernelRole role, uint32_t grid_x, uint64_t all_blocks) {
  kernels++;
  blocks += all_blocks;
  uses_kv_cache = uses_kv_cache || role.uses_kv_cache;
  if (role.block_per_token) add_vote({grid_x, 1});
}

void StepEvidence::add_replay(const StepEvidence& graph) {
  // The kernels of a graph that is not followed are not known.
  kernels += std::max(graph.kernels, 1U);
  largest_replay = std::max(largest_replay, graph.kernels);
  blocks += graph.blocks;
  uses_kv_cache = uses_kv_cache || graph.uses_kv_cache;
  for (const Vote& vote : graph.votes_) {
    if (vote.kernels != 0) add_vote(vote);
  }
}

void StepEvidence::add_vote(Vote vote) {
  Vote* weakest = votes_.data();
  for (Vote& each : votes_) {
    if (each.tokens == vote.tokens) {
      each.kernels += vote.kernels;
      return;
    }
    if (each.kernels < weakest->kernels) weakest = &each;
  }
  *weakest = vote;
}

uint32_t StepEvidence::tokens() const {
  const auto weaker = [](const Vote& a, const Vote& b) { return a.kernels < b.kernels; };
  return earlier_tokens_ + std::max_element(votes_.begin(), votes_.end(), weaker)->tokens;
}

// The result is a token's id, or all its logits. Its size shows as soon as one step has a single sequence.
uint32_t PhaseInference::sequences_in(uint64_t readback, uint32_t tokens) {
  if (readback == 0 || readback % 4 != 0) return 0;
  if (readback < kLeastLogitsBytes) {
    narrow_ids_ += readback % 8 != 0 ? 1 : 0;
    wide_ids_ += readback == uint64_t{8} * tokens ? 1 : 0;
  }
  if (readback >= kLeastLogitsBytes) logits_bytes_ = std::gcd(logits_bytes_, readback);
  if (logits_bytes_ < kLeastLogitsBytes) logits_bytes_ = 0;
  const uint64_t id_bytes = narrow_ids_ * kStepsToOutweighStray > wide_ids_ ? 4 : 8;
  const uint64_t each = readback < kLeastLogitsBytes ? id_bytes : logits_bytes_;
  // More than that holds log probabilities too.
  return each == 0 ? 0 : static_cast<uint32_t>(std::min<uint64_t>(readback / each, tokens));
}

gpuprof_phase PhaseInference::of_prompts(uint32_t tokens, uint32_t sequences, uint64_t call) const {
  if (sequences == 1) return GPUPROF_PHASE_PREFILL;
  if (previous_.name == GPUPROF_PHASE_DECODE && sequences >= previous_.batch) return GPUPROF_PHASE_MIXED;
  if ((sequences - 1) * kNearlyAllPrompt <= tokens) return GPUPROF_PHASE_PREFILL;
  return call < decoded_at_ + 2 * kSecond ? GPUPROF_PHASE_MIXED : GPUPROF_PHASE_OTHER;
}

Phase PhaseInference::infer(const StepEvidence& step, uint64_t readback, uint64_t call) {
  if (!step.uses_kv_cache) return previous_ = {};
  const uint32_t tokens = step.tokens();
  const uint32_t sequences = sequences_in(readback, tokens);
  const bool one_replay = step.largest_replay >= step.kernels - step.kernels / 4;
  Phase phase{GPUPROF_PHASE_OTHER, sequences};
  if (sequences != 0 && tokens <= most_tokens_in_decode(sequences)) {
    phase.name = GPUPROF_PHASE_DECODE;
  } else if (sequences == 0 && tokens >= kOnlyPrompts) {
    phase.name = GPUPROF_PHASE_PREFILL;
  } else if (one_replay && (sequences == 0 || tokens <= sequences * kMostDraftTokens)) {
    phase = {GPUPROF_PHASE_DECODE, sequences == 0 ? tokens : 0};
  } else if (sequences != 0) {
    phase.name = of_prompts(tokens, sequences, call);
  }
  if (phase.name == GPUPROF_PHASE_DECODE) decoded_at_ = call;
  return previous_ = phase;
}

Phase PhaseInference::infer_unfinished(const StepEvidence& step) {
  if (!step.uses_kv_cache) return {};
  // Several passes with nothing read back are the parts of a long prompt.
  return {step.tokens() >= kOnlyPrompts / 8 ? GPUPROF_PHASE_PREFILL : GPUPROF_PHASE_OTHER};
}

}  // namespace gpuprof
