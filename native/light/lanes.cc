#include "light/lanes.h"

#include <algorithm>

#include "light/context.h"

namespace gpuprof::light {
namespace {

// An event that fires this long after it was recorded had work before it.
constexpr uint64_t kBehind = 30 * kMicrosecond;
// Launches wait this long for an event behind them, from when they should have ended.
constexpr uint64_t kWaitForEvent = 250 * kMillisecond;
// A launch can begin before its call returns.
constexpr uint64_t kLongestCall = kMillisecond;
constexpr uint64_t kLongestHold = 600 * kSecond;
// A launch that was sure to be drawn stands for no other, but must still be able to displace old samples.
constexpr double kLeastWeight = 0.5;

}  // namespace

bool Lanes::has_work() const {
  return std::any_of(lanes_.begin(), lanes_.end(), [](const auto& entry) { return !entry.second.waiting.empty(); });
}

void Lanes::add(Work work) {
  if (work.shape != nullptr) sampler_.note_launch(*work.shape, work.submitted);
  lanes_[{work.stream.handle, work.stream.life}].waiting.push_back(std::move(work));
}

void Lanes::settle(bool everything, Output& out) {
  // First, so that launches get their estimates from the samples after them too.
  for (auto& entry : lanes_) read_lane(entry.second, everything, out);
  for (auto it = lanes_.begin(); it != lanes_.end();) {
    Lane& lane = it->second;
    settle_lane(lane, everything, out);
    const uint64_t kept = lane.held && lanes_.size() < 1024 ? kLongestHold : 10 * kSecond;
    it = everything || (lane.waiting.empty() && lane.free_from + kept < now()) ? lanes_.erase(it) : std::next(it);
  }
  if (Handle base = everything ? clock_.release() : nullptr) out.spare.push_back(base);
}

void Lanes::read_lane(Lane& lane, bool everything, Output& out) {
  for (; lane.read < lane.waiting.size(); lane.read++) {
    Work& work = lane.waiting[lane.read];
    if (!work.bracket) continue;
    const uint64_t asked = now();
    if (!read(work, std::exchange(lane.unfired_at, 0)) && !everything) {
      lane.unfired_at = asked;
      return;
    }
    work.bracket->release(out.spare);
    if (!work.bracket->reading) work.bracket.reset();
  }
}

bool Lanes::read(Work& work, uint64_t not_before) {
  Bracket& bracket = *work.bracket;
  int64_t between = 0;
  const Result result = elapsed(driver_, bracket.before != nullptr ? bracket.before : bracket.after, bracket.after, between);
  if (result == kNotReady) return false;
  const uint64_t latest = now();
  if (result != kSuccess || between < 0 || static_cast<uint64_t>(between) > latest - work.submitted + kMillisecond) {
    return true;
  }
  if (int64_t empty = 0; bracket.earlier != nullptr && bracket.queued &&
                         elapsed(driver_, bracket.earlier, bracket.before, empty) == kSuccess) {
    calibration_.learn(empty);
  }
  const uint64_t events = 1 + (bracket.earlier != nullptr ? 1 : 0) + (bracket.padding_ns != 0 ? 2 : 0);
  const uint64_t held = static_cast<uint64_t>(between) + bracket.padding_ns + events * calibration_.event_ns();
  const uint64_t earliest = std::min(std::max(work.submitted + held, not_before), latest);
  const uint64_t end = clock_.time_of(driver_, bracket.after, {earliest, latest});
  Bracket::Reading& reading =
      bracket.reading.emplace(Bracket::Reading{{end - held, end}, clock_.set_by(), static_cast<uint64_t>(between)});
  bracket.after = clock_.offer(bracket.after, end);
  if (work.shape == nullptr) return true;

  // A twin takes the host long to launch, and starts meanwhile, so only its own events tell its length.
  if (bracket.marks && bracket.marks->read(calibration_.event_ns(), reading.nodes)) {
    uint64_t length = 1;
    for (const Span& node : reading.nodes) length = std::max(length, node.end);
    reading.length = std::min(length, reading.between);
    reading.bias_ns = static_cast<double>(length) / 50;
    learn(work, false);
    return true;
  }
  reading.nodes.clear();
  const Shape* usual = work.shape->nearest_sampled();
  // Another thread's launch may lie between the events. A replay is long enough to bear that.
  const Subject::Kind kind = work.shape->subject->kind;
  if (bracket.disturbed && kind != Subject::kGraph) return true;
  learn(work, calibration_.measure(bracket, kind, usual == nullptr ? 0 : usual->learnt.estimate.mean(), reading));
  return true;
}

void Lanes::learn(const Work& work, bool representative) {
  Shape& shape = *work.shape;
  const Bracket& bracket = *work.bracket;
  const Bracket::Reading& reading = *bracket.reading;
  if (!bracket.marks) {
    const uint64_t backlog = reading.held.start - std::min(reading.held.start, work.submitted);
    Sampler::note_sample(shape, bracket.host_ns, bracket.padding_ns, backlog);
    shape.context->gpu_waits.store(backlog < kMillisecond, std::memory_order_relaxed);
  }
  if (!reading.length) return;
  Shape::Learnt& learnt = shape.learnt;
  const bool drawn = representative && bracket.chance > 0 && !bracket.cold;
  if (drawn) {
    learnt.stride = 1 / bracket.chance;
    learnt.calls_since_sample = 0;
  }
  const double weight = drawn ? std::max(1 / bracket.chance - 1, kLeastWeight) : 0;
  if (learnt.estimate.add({static_cast<double>(*reading.length), weight, reading.bias_ns, work.submitted})) {
    learnt.surprise = 1;
  }
  shape.usual_ns.store(static_cast<uint64_t>(learnt.estimate.mean()), std::memory_order_relaxed);
  shape.subject->sampled[shape.size] = &shape;
}

uint64_t Lanes::start_of(const Lane& lane, uint64_t end) {
  return std::min(std::max(lane.free_from, lane.waiting.front().submitted - kLongestCall), end);
}

void Lanes::settle_lane(Lane& lane, bool everything, Output& out) {
  std::deque<Work>& waiting = lane.waiting;
  const auto remove = [&](size_t count) {
    waiting.erase(waiting.begin(), waiting.begin() + static_cast<std::ptrdiff_t>(count));
    lane.read -= count;
    out.works += count;
  };
  for (size_t untimed = 0; untimed < lane.read;) {
    if (!waiting[untimed++].bracket) continue;
    settle_bracket(lane, untimed - 1, out);
    remove(std::exchange(untimed, 0));
  }
  if (lane.read != waiting.size()) return;

  const uint64_t present = now();
  size_t count = 0;
  for (uint64_t end = lane.free_from; count < waiting.size(); count++) {
    const Work& work = waiting[count];
    end = std::max(end, work.submitted) + static_cast<uint64_t>(IntervalFit::expected_ns(work));
    if (!everything && end + kWaitForEvent > present) break;
    lane.held = lane.held || work.shape == nullptr || work.traced;
  }
  if (count == 0) return;
  const Interval interval{{start_of(lane, present), present}, present, false, true};
  lane.free_from = fit_.settle(waiting.begin(), waiting.begin() + static_cast<std::ptrdiff_t>(count), interval, out.settled);
  lane.from_event = false;
  remove(count);
}

// Settles the work with a bracket that follows so many without, and those.
void Lanes::settle_bracket(Lane& lane, size_t untimed, Output& out) {
  const auto bracketed = lane.waiting.begin() + static_cast<std::ptrdiff_t>(untimed);
  Work& work = *bracketed;
  const Bracket::Reading& reading = *work.bracket->reading;
  const bool disturbed = work.bracket->disturbed;
  // Time by which the clock was set forward did not pass on the GPU.
  const int64_t set_by = std::clamp<int64_t>(reading.clock_set_by - lane.clock_set_by, 0, kSecond);
  const bool clock_jumped = lane.free_from != 0 && set_by > static_cast<int64_t>(kBehind);
  const Interval interval{{start_of(lane, reading.held.start), reading.held.start},
                          work.submitted,
                          reading.held.start > work.submitted + kBehind,
                          lane.held || disturbed || clock_jumped || streams_wait_,
                          lane.from_event || lane.free_from == 0};
  fit_.settle(lane.waiting.begin(), bracketed, interval, out.settled);
  lane.free_from = std::max(lane.free_from, reading.held.end);
  lane.clock_set_by = reading.clock_set_by;
  lane.from_event = true;
  lane.held = disturbed;

  const uint64_t end = reading.held.end;
  if (reading.length) {
    const Span span{end - std::min(*reading.length, reading.held.length()), end};
    out.settled.push_back({work.shape, span, {0, reading.bias_ns}, work.traced, std::move(work.bracket)});
  } else if (work.shape != nullptr) {
    fit_.settle(bracketed, bracketed + 1, {{end - reading.between, end}, work.submitted, false, true}, out.settled);
  }
}

}  // namespace gpuprof::light
