#include <unistd.h>

#include <utility>

#include "cuda/devices.h"
#include "cuda/tracer.h"

namespace gpuprof::cuda {
namespace {

// Kernels that are still running get this long to finish before a forced flush.
constexpr uint64_t kGrace = 250 * kMillisecond;
// Capturing a graph also launches without leaving records, but not for this long.
constexpr uint64_t kTicksToSuspectTakeover = 25;
constexpr uint64_t kTicksToSuspectTakeoverAtExit = 3;
// How long a tick looks for a gap between two replays, and how long it then tries to make one.
constexpr uint64_t kPatienceForReplays = 100 * kMillisecond;
constexpr uint64_t kPatienceForKernels = 10 * kMillisecond;
constexpr uint64_t kLongWithoutGap = 500 * kMillisecond;
// CUPTI's flushes get slower. Those that hold graph calls up may take this part of the time.
constexpr uint64_t kRestsPerFlush = 50;
// A full buffer shortens the rest, to this many times the wait for replays.
constexpr uint64_t kShortestRestsPerWait = 20;
constexpr uint64_t kLongestRest = 5 * kSecond;
// The moment between a flush and the next launch would make a window of nothing but idle time.
constexpr uint64_t kLeastProgress = 50 * kMillisecond;
constexpr int kTriesToBeAlone = 5;

}  // namespace

void Tracer::tick(bool last) {
  // The first tick comes while cuInit is still running. A short program may be over before the second.
  for (int tries = 0; !devices_identified_ && tries < 40; tries++) {
    devices_identified_ = identify_devices(vendor_, session_.profile());
    if (devices_identified_ || last) break;
    usleep(5000);
  }
  if (!devices_identified_ && !last) return;
  if (given_up_at_ != 0) {
    // Where tracing goes on, the buffers can pile up again.
    if (buffers_.backlog(now_ns()) == Buffers::Backlog::kTooMuch) flush(kForcedFlush);
    return;
  }
  if (last) rest_until_ = 0;
  // Even under suspicion of a takeover, since a record that arrives is what clears it.
  const bool flushed = flush_if_safe();
  if (last) drain();
  check_for_delay(flushed || last, last);
  // During a takeover the kinds that are on are the other profiler's.
  if (backlog_ == Buffers::Backlog::kTooMuch && taken_over_at_ == 0 && !last) give_up();
  if (taken_over_at_ == 0) count_losses();
  // Also when no records come, so that a changed clock is known before it has misled.
  const ClockReading reading = read_clocks(vendor_);
  {
    Profile::Batch batch(session_.profile());
    if (const uint64_t nodes = batch.graphs().original_nodes(); nodes != original_nodes_) {
      graph_watch_.pause(true);
      original_nodes_ = nodes;
      // Another profiler may have turned whole-graph tracing off, and CUPTI leaks until it is on again.
      graph_watch_.trace_whole_from_next_launch();
    }
    clock_.synchronise(reading);
    clock_unsteady_ = clock_.unsteady();
  }
  no_buffers_at_any_tick_.observe(eager_launches_ + graph_watch_.launches_seen(), buffers_.traffic());
  if (per_thread_buffers_ && (flushed || last)) check_for_takeover(reading.after, last);
  if (last) return;
  const uint64_t unobserved_since = std::max(given_up_at_, taken_over_at_);
  {
    Profile::Batch batch(session_.profile());
    batch.set_unobserved_since(unobserved_since);
    batch.set_held_up(unobserved_since == 0 && records_are_delayed());
  }
  graph_watch_.pause(unobserved_since != 0 || original_nodes_ != 0 || records_are_delayed());
  session_.publish_soon();
}

void Tracer::await_running_work() {
  for (const uint64_t limit = now_ns() + kGrace; buffers_.lent() != 0 && now_ns() < limit; flush_if_safe()) {
    usleep(2000);
  }
}

void Tracer::drain() {
  await_running_work();
  // A forced flush spoils the records of running kernels, and CUPTI then grows with every launch that it traces.
  // So it is the last resort, and only for our own.
  if (taken_over_at_ == 0) flush(kForcedFlush);
}

// CUPTI 12 may never finish the record of a replay that runs during a flush.
bool Tracer::flush_if_safe() {
  if (!flush_can_lose_replay_) {
    flush(0);
    return true;
  }
  if (is_resting()) return false;
  if (flush_between_replays(Gap::kAwaited)) return true;
  const bool filled = buffers_.has_one_filled();
  // A busy engine always has its next replay queued.
  if (const uint64_t now = now_ns(); now >= no_gap_made_until_ && (filled || now >= flushed_at_ + kLongWithoutGap)) {
    if (flush_between_replays(Gap::kMade)) return true;
    no_gap_made_until_ = now + kLongestRest;
  }
  // Full buffers must not pile up, even at that risk.
  if (filled) flush(0);
  return false;
}

bool Tracer::is_resting() const {
  const uint64_t now = now_ns();
  if (now >= rest_until_) return false;
  return now < shortest_rest_until_ || backlog_ != Buffers::Backlog::kNone || !buffers_.has_one_filled();
}

// A gap is made by holding graph calls up until the queued replays have ended.
bool Tracer::flush_between_replays(Gap gap) {
  RunningReplays& replays = graph_watch_.running();
  for (const uint64_t limit = now_ns() + kPatienceForReplays; now_ns() < limit; usleep(1000)) {
    if (gap == Gap::kAwaited && replays.any()) continue;
    const GraphGate::Stay stay(graph_watch_.gate(), graph_watch_.gate().try_enter_alone());
    if (!stay.alone()) continue;
    const uint64_t began = now_ns();
    while (gap == Gap::kMade && replays.any() && now_ns() < limit) usleep(100);
    if (replays.any()) continue;
    shortest_rest_until_ = began + (now_ns() - began) * kShortestRestsPerWait;
    if (gap == Gap::kMade) {
      flush_kernels_behind_replays();
    } else {
      flush(0);
    }
    rest_until_ = began + std::min((now_ns() - began) * kRestsPerFlush, kLongestRest);
    return true;
  }
  return false;
}

// A kernel that follows the last replay, as sampling does, keeps the whole buffer back while it runs.
void Tracer::flush_kernels_behind_replays() {
  const uint64_t began = now_ns();
  for (flush(0); buffers_.returned_until(began) < began && now_ns() < began + kPatienceForKernels; flush(0)) {
    usleep(200);
  }
}

void Tracer::flush(uint32_t flags) {
  buffers_.note_flush();
  flushing_.begin();
  flush_result_ = vendor_.cuptiActivityFlushAll(flags);
  flushing_.end();
}

void Tracer::check_for_delay(bool flushed, bool last) {
  const uint64_t now = now_ns();
  const uint64_t returned = buffers_with_replays_;
  if (flushed) flushed_at_ = now;
  const bool steady = (std::exchange(flushed_last_tick_, flushed) && flushed) || last;
  if (std::exchange(buffers_when_heard_, returned) != returned || flushed) {
    const uint64_t until = steady ? now : buffers_.returned_until(now);
    if (steady || until > heard_at_ + kLeastProgress) heard_at_ = until;
  }
  buffers_.set_unflushed(now > flushed_at_ + kOverdue);
  unheard_for_ = now - heard_at_;
  backlog_ = buffers_.backlog(now);
  // Otherwise the time between two flushes would pass for idle.
  seldom_heard_at_ = steady ? 0 : heard_at_;
}

// The records are taken by force. Later ones are left out, since busy time would be false without the unfinished one.
void Tracer::give_up() {
  uint64_t recorded_until = 0;
  {
    const GraphGate::Stay stay(graph_watch_.gate(), graph_watch_.gate().enter_alone());
    if (!stay.alone() && ++tries_to_be_alone_ < kTriesToBeAlone) return;
    graph_watch_.pause(true);
    // Nothing else keeps CUPTI from growing behind that record.
    stopped_ = stay.alone() && can_stop_safely();
    // Beforehand, since behind a backlog CUPTI can take many seconds over each call.
    recorded_until = buffers_.first_refusal_or(now_ns());
    if (stopped_) {
      for (const Activity kind : kEagerWork) vendor_.cuptiActivityDisable(kind);
      graph_watch_.stop_tracing();
    }
  }
  await_running_work();
  if (!stopped_) recorded_until = buffers_.first_refusal_or(now_ns());
  flush(kForcedFlush);
  given_up_at_ = recorded_until;
  // From here on it is for CUPTI to hand full buffers back.
  if (flush_can_lose_replay_) vendor_.cuptiActivityFlushPeriod(0);
}

bool Tracer::can_stop_safely() {
  // Turning kernel tracing off among conditional graphs can crash the workload.
  const bool has_unread_graphs = !vendor_.has_graph_functions && graph_watch_.builds_seen() != 0;
  if (graph_watch_.has_seen_conditionals() || has_unread_graphs) return false;
  // Older releases wait there for all GPU work, and block the workload's launches meanwhile.
  return vendor_.version >= kCupti13_0Update1 || all_work_has_ended();
}

// A forced flush shows what still runs, as records without times, unless those have gone elsewhere.
bool Tracer::all_work_has_ended() {
  usleep(kGrace / kMicrosecond);
  count_losses();
  RunningReplays& replays = graph_watch_.running();
  if (was_taken_over_ || has_dropped_ || replays.has_lost_track() || replays.any()) return false;
  const auto signs_of_work = [&] { return unfinished_work_ + eager_launches_; };
  const uint64_t before = signs_of_work();
  flush(kForcedFlush);
  return flush_result_ == kSuccess && signs_of_work() == before;
}

void Tracer::count_losses() {
  size_t dropped = 0;
  if (vendor_.cuptiActivityGetNumDroppedRecords(nullptr, 0, &dropped) != kSuccess) drops_unknown_ = true;
  if (dropped != 0) has_dropped_ = true;
  Profile::Batch(session_.profile()).records().dropped += dropped + graph_watch_.take_lost();
}

void Tracer::check_for_takeover(uint64_t now, bool last) {
  const uint64_t eager = eager_launches_.load(std::memory_order_relaxed);
  no_buffers_.observe(eager + graph_watch_.launches_seen(), buffers_.traffic());
  // Requests behind a backlog show that CUPTI still records for us.
  const uint64_t requests = backlog_ != Buffers::Backlog::kNone ? buffers_.traffic() : 0;
  // A build shows that launches were captured. Some engines launch kernels in no other way.
  no_kernels_.observe(eager, buffers_with_kernels_ + graph_watch_.builds_seen() + requests);
  // Flushes can be far apart, so the ticks between them count too, once two have brought nothing.
  const Silence& no_buffers = no_buffers_.unrecorded_ticks() >= 2 ? no_buffers_at_any_tick_ : no_buffers_;
  const uint64_t unrecorded = std::max(no_buffers.unrecorded_ticks(), no_kernels_.unrecorded_ticks());
  if (last) {
    if (unrecorded >= kTicksToSuspectTakeoverAtExit) was_taken_over_ = true;
    taken_over_at_ = 0;
    return;
  }
  if (unrecorded < kTicksToSuspectTakeover) {
    taken_over_at_ = 0;  // If there was a suspicion, the launches were those of a long capture.
  } else if (taken_over_at_ == 0) {
    taken_over_at_ = seldom_heard_at_ != 0 ? seldom_heard_at_.load() : now;
  } else if (now >= taken_over_at_ + takeover_hold_ && flush_result_ == kSuccess) {
    resume();
  }
}

// The other profiler may have shut CUPTI down, and with it the callbacks that guard
// instantiation. So whole-graph tracing is left for one of those to turn back on.
void Tracer::resume() {
  was_taken_over_ = true;
  buffers_.write_off();
  graph_watch_.trace_whole_from_next_launch();
  enable_records(false);
  no_buffers_.reset();
  no_buffers_at_any_tick_.reset();
  no_kernels_.reset();
  taken_over_at_ = 0;
}

}  // namespace gpuprof::cuda
