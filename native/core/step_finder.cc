#include "core/step_finder.h"

#include <algorithm>
#include <utility>

namespace gpuprof {
namespace {

// Sampling and bookkeeping read back results too, after fewer kernels than this or than an eighth of a pass.
constexpr uint32_t kSurelyAPass = 48;
// Between its readbacks llama.cpp waits after each part of a prompt.
constexpr uint32_t kWaitsBetweenReadbacks = 64;
constexpr uint64_t kShortestKeptApart = 200 * kMicrosecond;
constexpr uint64_t kPauseBeforeStep = 10 * kMillisecond;
constexpr uint64_t kPatienceForPhase = kSecond;
constexpr uint64_t kShortestSampling = 200 * kMicrosecond;
constexpr size_t kMaxFound = 32768;

}  // namespace

StepNumber StepFinder::add_kernel(uint64_t at, KernelRole role, uint32_t grid_x, uint64_t blocks, bool collective) {
  enter(at);
  open_.evidence.add_kernel(role, grid_x, blocks);
  open_.evidence.has_collectives = open_.evidence.has_collectives || collective;
  return open_.number;
}

StepNumber StepFinder::add_replay(uint64_t at, const StepEvidence& graph, bool collective) {
  enter(at);
  open_.evidence.add_replay(graph);
  open_.evidence.has_collectives = open_.evidence.has_collectives || collective;
  return open_.number;
}

StepNumber StepFinder::add_transfer(uint64_t at, uint64_t readback) {
  enter(at);
  const StepNumber step = open_.number;
  if (readback != 0 && follows_pass()) {
    waits_with_no_readback_ = 0;
    if (open_.evidence.uses_kv_cache && !open_.marked && readback >= PhaseInference::kLeastLogitsBytes) {
      logits_ = {logits_.bytes + readback, true, {}};
    } else {
      take_result(at, readback);
    }
  }
  return step;
}

void StepFinder::catch_up(uint64_t time) {
  for (;;) {
    const uint64_t mark = marks_.empty() ? UINT64_MAX : marks_.front().at;
    const uint64_t wait = waits_.empty() ? UINT64_MAX : waits_.front().end;
    if (std::min(mark, wait) > time) return;
    if (mark < wait) {
      take_mark(marks_.front());
      marks_.pop_front();
      continue;
    }
    waited_ = true;
    const uint32_t kernels = open_.evidence.kernels - std::exchange(kernels_at_wait_, open_.evidence.kernels);
    if (kernels != 0 && logits_.bytes != 0) logits_.wait = waits_.front();
    if (waits_.front().start < active_until_ + GPUPROF_PAUSE_NS) active_until_ = wait;
    waits_.pop_front();
    // An engine is expected to read back its first result too.
    if (open_.evidence.uses_kv_cache && waits_with_no_readback_ == kNoReadbackYet) waits_with_no_readback_ = 0;
    if (waits_with_no_readback_ < kWaitsBetweenReadbacks) {
      waits_with_no_readback_ += kernels != 0 ? 1 : 0;
    } else if (follows_pass()) {
      take_result(wait, 0);
    }
  }
}

void StepFinder::enter(uint64_t at) {
  catch_up(at);
  follow_logits(at);
  follow_short_steps(at);
  if (at >= std::exchange(active_until_, at) + GPUPROF_PAUSE_NS) inference_.note_pause();
  const bool trailed = !open_.marked && open_.count == 1 && trails(open_.evidence.kernels, at);
  if (open_.calls.start == 0 || trailed) open_.calls.start = at;
  open_.calls.end = at;
  waited_ = false;
}

// A few kernels before a pause belong to the step before them, and are not the start of the next.
bool StepFinder::trails(uint32_t kernels, uint64_t next_call) const {
  return next_call > open_.calls.end + kPauseBeforeStep && kernels * 8 < largest_pass_;
}

// A step can be quick to launch and still be followed by a long wait, which must not be averaged into it.
void StepFinder::follow_short_steps(uint64_t next_call) {
  if (open_.count == 1 || next_call < open_.calls.start + kShortestKeptApart) return;
  const uint32_t kernels = open_.evidence.kernels - kernels_at_result_;
  if (kernels != 0 && !trails(kernels, next_call)) return;
  open_.count--;
  close(0);
}

// llama.cpp divides a step into passes, and reads back logits after any of them. Between two passes it prepares the
// next and only then waits. After the last it waits at once, and then takes time to sample.
void StepFinder::follow_logits(uint64_t next_call) {
  if (!logits_.wait && !logits_.were_last_call) return;
  const uint64_t sampling = logits_.wait ? next_call - logits_.wait->end : kShortestSampling;
  if (sampling >= kShortestSampling || logits_.wait->start < open_.calls.end + 2 * sampling) return close(0);
  open_.evidence.end_pass();
  logits_ = {logits_.bytes, false, {}};
}

void StepFinder::take_mark(step_marks::Entry entry) {
  in_mark_ = entry.mark != step_marks::kNone;
  if (!in_mark_) return;
  // The few launches that prepare a step come before its mark.
  const bool is_pass = open_.evidence.kernels * 8 >= largest_pass_;
  if (open_.evidence.kernels != 0 && (open_.marked || is_pass)) close(0);
  if (open_.calls.start == 0 || entry.at > open_.calls.end + kPauseBeforeStep) open_.calls = {entry.at, entry.at};
  open_.marked = is_engine_ = true;
  decide(step_marks::phase_of(entry.mark));
}

bool StepFinder::follows_pass() {
  const uint32_t kernels = open_.evidence.kernels - kernels_at_result_;
  if (kernels == 0 || in_mark_) return false;
  kernels_at_result_ = open_.evidence.kernels;
  largest_pass_ = std::max(std::min(kernels, 8 * kSurelyAPass), largest_pass_ - (largest_pass_ + 15) / 16);
  return kernels * 8 >= largest_pass_;
}

void StepFinder::take_result(uint64_t at, uint64_t readback) {
  if (is_engine_ || open_.evidence.uses_kv_cache || at >= open_.calls.start + kShortestKeptApart)
    return close(readback);
  open_.count++;
}

void StepFinder::decide(Phase phase) {
  is_engine_ = is_engine_ || phase.name != GPUPROF_PHASE_NONE;
  if (is_engine_ && phase.name == GPUPROF_PHASE_NONE) phase.name = GPUPROF_PHASE_OTHER;
  open_.phase = phase;
  phases_[open_.number % kRemembered] = static_cast<uint8_t>(phase.name);
  decided_ = true;
}

void StepFinder::close(uint64_t readback) {
  readback += std::exchange(logits_, {}).bytes;
  if (!open_.marked) {
    // Even if it was decided early, since the inference learns from it.
    const Phase phase = inference_.infer(open_.evidence, readback, open_.calls.start);
    if (!decided_) decide(phase);
  }
  if (found.size() == kMaxFound) found.pop_front();
  found.push_back(open_);
  open_ = {found.back().number + 1, {}, 0, 1, {}, false, {}};
  phases_[open_.number % kRemembered] = is_engine_ ? GPUPROF_PHASE_OTHER : GPUPROF_PHASE_NONE;
  decided_ = false;
  kernels_at_result_ = kernels_at_wait_ = 0;
}

void StepFinder::reach(uint64_t time, bool last) {
  catch_up(last ? UINT64_MAX - 1 : time);
  const uint64_t no_pass_after =
      logits_.wait ? logits_.wait->end + kShortestSampling : open_.calls.start + kPatienceForPhase;
  if (last || time > no_pass_after) follow_logits(UINT64_MAX);
  const bool over = last || (waited_ && !in_mark_ && time > open_.calls.end + kPatienceForPhase);
  if (over && open_.count > 1 && open_.evidence.kernels == kernels_at_result_) {
    open_.count--;
    close(0);
  } else if (over && has_pass() && (waited_ || open_.marked)) {
    close(0);
  } else if (is_undecided(open_.number) && open_.calls.start != 0 &&
             (last || (open_.evidence.uses_kv_cache && time > open_.calls.start + kPatienceForPhase))) {
    decide(PhaseInference::infer_unfinished(open_.evidence));
  }
}

bool StepFinder::is_undecided(StepNumber step) const {
  return step == open_.number && !decided_ && open_.evidence.uses_kv_cache;
}

void StepFinder::note_work_end(StepNumber step, uint64_t end) {
  const StepNumber back = open_.number - step;
  if (back > found.size()) return;
  FoundStep& its = back == 0 ? open_ : found[found.size() - back];
  its.work_end = std::max(its.work_end, end);
}

}  // namespace gpuprof
