#include "core/step_log.h"

#include <cmath>

#include "core/collectives.h"

namespace gpuprof {
namespace {

// A step's length runs up to the next, for which it waits this long.
constexpr uint64_t kWaitForNext = kSecond;
constexpr uint64_t kGapBetweenRequests = 10 * kMillisecond;
// A slow step takes twice the usual, and this much more.
constexpr uint64_t kLeastExcess = 20 * kMillisecond;

bool is_slow(uint64_t ns, uint64_t usual) { return usual != 0 && ns > 2 * usual && ns > usual + kLeastExcess; }

uint32_t size_of(const FoundStep& step) {
  const bool by_batch = step.phase.name == GPUPROF_PHASE_DECODE && step.phase.batch != 0;
  const uint64_t size = by_batch ? step.phase.batch : step.evidence.blocks / step.count;
  return static_cast<uint32_t>(2 * std::log2(static_cast<double>(size + 1)));
}

bool decodes(const FoundStep& step) {
  return step.phase.name == GPUPROF_PHASE_DECODE || step.phase.name == GPUPROF_PHASE_MIXED;
}

// Whether sequences that were being decoded had to wait for this step's prompts.
bool cuts_in(const FoundStep& before, const FoundStep& step, const FoundStep* next) {
  if (before.phase.name != GPUPROF_PHASE_DECODE) return false;
  return step.phase.name == GPUPROF_PHASE_MIXED ||
         (step.phase.name == GPUPROF_PHASE_PREFILL && next != nullptr && next->phase.name == GPUPROF_PHASE_DECODE &&
          step.phase.batch != 0 && next->phase.batch > step.phase.batch);
}

// Prompts are often launched kernel by kernel, so the host's ordinary work is part of what they cost.
bool is_part_of_prefill(uint8_t cause) {
  return cause >= GPUPROF_IDLE_CAUSES || cause == GPUPROF_IDLE_UNKNOWN || cause == GPUPROF_IDLE_PYTHON ||
         cause == GPUPROF_IDLE_NATIVE || cause == GPUPROF_IDLE_LAUNCHING || cause == GPUPROF_IDLE_COPY;
}

}  // namespace

uint64_t StepLog::Lengths::median() const {
  auto sorted = latest;
  const size_t known = std::min(count, sorted.size());
  std::nth_element(sorted.begin(), sorted.begin() + known / 2, sorted.begin() + known);
  return sorted[known / 2];
}

// A size that is new goes by a larger one, which is no faster.
uint64_t StepLog::OfContext::usual(gpuprof_phase phase, uint32_t size) const {
  for (auto it = lengths.lower_bound({phase, size}); it != lengths.end() && it->first.first == phase; ++it) {
    if (it->second.count >= Lengths::kEnough) return it->second.median();
  }
  return 0;
}

StepFinder& StepLog::finder(size_t context, uint32_t device) {
  OfContext& own = contexts_[context];
  own.device = device;
  return own.finder;
}

bool StepLog::waited_for_requests(OfContext& context, const FoundStep& before, const FoundStep& after, Span gap) const {
  const bool is_engine = after.phase.name != GPUPROF_PHASE_NONE;
  if (gap.end < gap.start + (is_engine ? kGapBetweenRequests : GPUPROF_PAUSE_NS)) return false;
  // An inferred phase proves less: new prompts can look mixed, or like decode if they are cached.
  const bool decode_goes_on = before.phase.name == GPUPROF_PHASE_DECODE && after.phase.name == GPUPROF_PHASE_DECODE;
  const bool same_sequences =
      decode_goes_on && before.phase.batch > 1 && after.phase.batch > 1 && gap.length() < kSecond;
  if (after.marked ? decodes(after) : same_sequences) return false;
  switch (const Recent::Idle idle = recent_.leading_idle(context.device, gap); idle.cause) {
    case GPUPROF_IDLE_GC:
    case GPUPROF_IDLE_COMPILE:
    case GPUPROF_IDLE_ALLOCATION:
      return false;
    case GPUPROF_IDLE_BLOCKED:
      if (!is_engine || idle.stack.length == 0 || gap.length() < GPUPROF_PAUSE_NS) return true;
      // Prompts are not cached at first, so that shows where the engine waits for them.
      if (after.phase.name != GPUPROF_PHASE_DECODE) context.waits_in.insert(idle.stack.offset);
      return !decode_goes_on || context.waits_in.empty() || context.waits_in.count(idle.stack.offset) != 0;
    case GPUPROF_IDLE_UNKNOWN:
      return true;
    default:  // Some workers spin while they have no requests.
      return is_engine && after.phase.name != GPUPROF_PHASE_DECODE;
  }
}

void StepLog::join(uint64_t now, bool last, Excerpts& excerpts) {
  for (auto& [index, context] : contexts_) {
    const uint32_t device = context.device;
    const uint64_t placed = last ? UINT64_MAX : recent_.idle.joined(device);
    for (std::deque<FoundStep>& found = context.finder.found; !found.empty(); found.pop_front()) {
      const FoundStep& step = found.front();
      const FoundStep* next = found.size() > 1 ? &found[1] : nullptr;
      Span span{std::max(step.calls.start, context.previous_end), std::max(step.calls.end, step.work_end)};
      const uint64_t after = next != nullptr ? next->calls.start : span.end + kWaitForNext;
      if (placed < std::max(span.end, after)) break;
      // CUPTI's records do not say which step they are of.
      const uint64_t until = std::min({after, now, context.finder.has_pass() ? context.finder.open_since() : now});
      span.end = recent_.end_of_work(device, {span.end, until}, kGapBetweenRequests);
      if (context.previous_end != 0 &&
          !waited_for_requests(context, context.previous, step, {context.previous_end, span.start})) {
        span.start = context.previous_end;
      }
      if (next != nullptr && !waited_for_requests(context, step, *next, {span.end, after})) {
        span.end = std::max(span.end, after);
      }
      span.end = std::max(span.end, span.start + 1);
      add(context, step, next, span, excerpts);
    }
  }
}

void StepLog::add(OfContext& context, const FoundStep& found, const FoundStep* next, Span span, Excerpts& excerpts) {
  gpuprof_step step{};
  step.start_ns = span.start;
  step.end_ns = span.end;
  step.count = found.count;
  step.batch = found.phase.batch;
  step.device = static_cast<uint8_t>(context.device);
  step.phase = static_cast<uint8_t>(found.phase.name);
  step.inferred = found.marked ? 0 : 1;
  const uint64_t ns = span.length() / found.count;
  if (ns > kLeastExcess) {
    const FoundStep& before = context.previous;
    const bool cut_in = span.start == context.previous_end && cuts_in(before, found, next);
    if (const uint64_t usual = context.usual(found.phase.name, size_of(found)); is_slow(ns, usual)) {
      step.usual_ns = usual;
      explain(step, found);
    } else if (const uint64_t decode = context.usual(GPUPROF_PHASE_DECODE, size_of(before));
               cut_in && is_slow(ns, decode)) {
      step.usual_ns = decode;
      explain(step, found);
      if (is_part_of_prefill(step.cause)) {
        step.cause = GPUPROF_SLOW_PREFILL;
        step.kernel = step.stack = {};
      }
    }
  }
  Lengths& lengths = context.lengths[{found.phase.name, size_of(found)}];
  lengths.latest[lengths.count++ % lengths.latest.size()] = ns;
  context.previous = found;
  context.previous_end = span.end;
  steps.push(step);
  excerpts.offer(step);
}

// A cause must account for half of the time that the step lost.
void StepLog::explain(gpuprof_step& step, const FoundStep& found) const {
  const Span span{step.start_ns, step.end_ns};
  const uint64_t enough = (span.length() - step.usual_ns) / 2;
  const Recent::Work work = recent_.work_in(step.device, span);
  // In light mode a long kernel can pass unseen, and then only the host's wait shows it.
  const uint64_t on_gpu = std::max(work.busy_ns, recent_.waits.time_in(span));
  if (const Recent::Idle idle = recent_.leading_idle(step.device, span);
      idle.ns >= enough && (on_gpu < enough + step.usual_ns || idle.cause == GPUPROF_IDLE_COPY)) {
    step.cause = idle.cause;
    step.stack = idle.stack;
  } else if (on_gpu >= enough + step.usual_ns) {
    if (work.longest_ns >= enough) step.kernel = work.longest;
    const std::string name(recent_.name(step.kernel));
    const bool peer = name.empty() ? found.evidence.has_collectives : is_collective(name);
    step.cause = peer ? GPUPROF_SLOW_PEER : GPUPROF_SLOW_KERNEL;
  }
}

}  // namespace gpuprof
