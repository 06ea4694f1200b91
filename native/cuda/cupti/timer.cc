#include "cuda/cupti/timer.h"

#include <unistd.h>

#include <algorithm>
#include <utility>

#include "core/attached.h"
#include "core/poll.h"
#include "core/probe_reader.h"
#include "core/text.h"
#include "cuda/cupti/leak.h"
#include "cuda/cupti/records.h"

namespace gpuprof::cuda {
namespace {

// Before CUPTI 13.3, the copies and memsets of a graph leak memory unless they are traced along with its kernels.
constexpr Activity kTransfers[] = {kCopies, kPeerCopies, kMemsets};
// Work that was launched while tracing was on may run for this long afterwards.
constexpr uint64_t kLastRecordsWithin = 5 * kSecond;
// Kernels that are still running get this long to finish before a forced flush.
constexpr uint64_t kGrace = 250 * kMillisecond;
// A long kernel also keeps records back, until it shows as a backlog.
constexpr uint64_t kTicksToSuspectTakeover = 25;
constexpr uint64_t kTicksOfSilence = 3;
constexpr uint64_t kWaitForStop = 3 * kSecond;
constexpr int kTriesToStop = 2;

void note_probe_copy(void* /*user*/, uint32_t /*domain*/, CallbackId /*id*/, const void* data) {
  const auto& call = *static_cast<const CallbackData*>(data);
  if (probe_reader::is_this_thread() && call.site == kApiEnter) guarded([&] { probe_reader::note_copy(call.call); });
}

}  // namespace

std::optional<std::string> Timer::begin(Traced what) {
  if (on_) return "";
  if (stop_ != Stop::kNot) return stopped_because();
  if (!bound_) {
    if (std::string problem = cupti_.bind(watching_.driver.version); !problem.empty()) return problem;
    bound_ = true;
  }
  watching_.fast_paths.end_replays();
  watching_.graphs.build_alone();
  const CallBarrier::Raised quiet(watching_.barrier);
  if (!quiet) return std::nullopt;
  // For the graphs that our own thread builds.
  const GraphGate::Stay stay(watching_.graphs.gate(), watching_.graphs.gate().enter_alone());
  // Either a dangerous build sees that tracing is on, or this sees that build.
  on_ = true;
  counts_calls_ = what == kAllTraced;
  if (std::string problem = stop_ != Stop::kNot ? stopped_because() : enable(); !problem.empty()) {
    on_ = counts_calls_ = false;
    return problem;
  }
  CuptiLeak::on_attach(cupti_.version);
  ended_at_ = 0;
  began_at_ = heard_at_ = now_ns();
  if (!counts_calls_) Profile::Batch(session_.profile()).excerpts().begin_window(began_at_);
  takes_records_ = true;
  destroyed_graph_ = false;
  no_buffers_ = no_kernels_ = {};
  watching_.traced = what;
  watching_.graphs.pause(true);
  return "";
}

std::string Timer::enable() {
  if (cupti_.subscriber == nullptr) {
    if (std::string problem = cupti_.subscribe(note_probe_copy); !problem.empty()) return problem;
  }
  watch_probe_reader();
  const Buffers::Policy policy = cupti_.arrange_buffers();
  per_thread_buffers_ = policy.per_thread;
  buffers_.set_policy(policy);
  Result result =
      cupti_.cuptiActivityRegisterCallbacks(entry_points_.on_buffer_request, entry_points_.on_buffer_complete);
  for (const Activity kind : kTransfers) {
    if (result == kSuccess) result = cupti_.cuptiActivityEnable(kind);
  }
  if (result == kSuccess) result = cupti_.cuptiActivityEnable(kKernels);
  if (result == kSuccess) return "";
  for (const Activity kind : kTransfers) cupti_.cuptiActivityDisable(kind);
  return "CUPTI " + cupti_.release() + " refuses to trace: " + cupti_.explain(result);
}

// The callbacks are never switched off: a thread that is inside the call then gets one id for all its later calls.
void Timer::watch_probe_reader() {
  if (watches_copies_ || !(counts_calls_ || probe_reader::exists())) return;
  for (const CallbackId call : {kCopyToDeviceCall, kCopyToHostCall}) {
    cupti_.cuptiEnableCallback(1, cupti_.subscriber, kDriverDomain, call);
  }
  watches_copies_ = true;
}

// Turning kernel tracing off among conditional graphs can crash the workload. Older releases
// wait there for all GPU work, and block the workload's launches meanwhile.
bool Timer::may_disable() const {
  return !among_conditionals_ && (cupti_.version >= kCupti13_0Update1 || backlog_ == Buffers::Backlog::kNone);
}

void Timer::disable() {
  calling_.begin();
  cupti_.cuptiActivityDisable(kKernels);
  for (const Activity kind : kTransfers) cupti_.cuptiActivityDisable(kind);
  calling_.end();
}

void Timer::hand_back() {
  ended_at_ = now_ns();
  Profile::Batch(session_.profile()).excerpts().end_window(ended_at_);
  if (!can_estimate_) return;
  watching_.traced = kUntraced;
  watching_.graphs.pause(false);
}

void Timer::end() {
  if (!on_ || !may_disable()) return;
  const CallBarrier::Raised quiet(watching_.barrier);
  if (!quiet) return;
  hand_back();
  disable();
  flush_until_ = now_ns() + kLastRecordsWithin;
  if (!can_estimate_) unobserved_since_ = ended_at_;
  on_ = false;
}

bool Timer::must_stop_for(const GraphWatch::Build& build) {
  Stop reason = build.contents && build.contents->conditional ? Stop::kConditional : Stop::kNot;
  if (on_ && cupti_.version >= kCupti12_9 && cupti_.version < kCupti13_0) {
    if (build.change.kind == Change::kDestroy) destroyed_graph_ = true;
    if (build.change.kind == Change::kInstantiate && destroyed_graph_) reason = Stop::kRebuild;
  }
  return reason != Stop::kNot && must_stop(reason);
}

bool Timer::must_stop(Stop reason) {
  Stop none = Stop::kNot;
  stop_.compare_exchange_strong(none, reason);
  return on_ && !among_conditionals_;
}

// Stopping may itself wait for work that this thread has yet to submit.
void Timer::await_stop() {
  if (!poll_until(kWaitForStop, [&] { return !on_; })) among_conditionals_ = true;
}

void Timer::tick(bool last) {
  if (stop_ == Stop::kConditional || stop_ == Stop::kRebuild) end();
  if (takes_records_ && (on_ || now_ns() < flush_until_)) {
    collect(last);
  } else if (stop_ == Stop::kEndlessBacklog) {
    backlog_ = Buffers::Backlog::kNone;
    if (buffers_.backlog(now_ns()) == Buffers::Backlog::kTooMuch) flush(kForcedFlush);
  } else if (stop_ == Stop::kTakenOver && on_) {
    // A tick after it was found, so that the time without records has been published as unobserved.
    if (can_estimate_) unobserved_since_ = 0;
    hand_back();
    on_ = false;
    count_taken_kernels();
  } else {
    backlog_ = Buffers::Backlog::kNone;
    // The subscription is what keeps other profilers from taking our records, so it outlasts them.
    if (cupti_.subscriber != nullptr && !watches_copies_ && !last) {
      cupti_.cuptiUnsubscribe(std::exchange(cupti_.subscriber, nullptr));
    }
  }
  if (began_at_ == 0) return;
  {
    Profile::Batch batch(session_.profile());
    batch.set_unobserved_since(unobserved_since_);
    batch.set_held_up(unobserved_since_ == 0 && records_are_held_up());
  }
  if (on_ && !last) session_.publish_soon();
}

void Timer::collect(bool last) {
  watch_probe_reader();
  // Behind that many records a flush can last as long as the kernel, and this thread could then not stop CUPTI.
  if (!on_ || !buffers_.is_at_limit()) flush(0);
  if (last) drain();
  backlog_ = buffers_.backlog(now_ns());
  size_t dropped = 0;
  if (cupti_.cuptiActivityGetNumDroppedRecords(nullptr, 0, &dropped) != kSuccess) drops_unknown_ = true;
  // Also when no records come, so that a changed clock is known before it has misled.
  const ClockReading reading = cupti_.read_clocks();
  {
    Profile::Batch batch(session_.profile());
    batch.records().dropped += dropped;
    clock_.synchronise(reading);
    clock_unsteady_ = clock_.unsteady();
  }
  if (on_ && backlog_ == Buffers::Backlog::kTooMuch && !last) return end_behind_backlog();
  if (on_ && per_thread_buffers_) check_for_takeover(last);
}

void Timer::flush(uint32_t flags) {
  calling_.begin();
  flush_result_ = cupti_.cuptiActivityFlushAll(flags);
  calling_.end();
}

// A forced flush spoils the records of running kernels, and CUPTI then grows with every launch that it traces.
// So it is the last resort.
void Timer::drain() {
  for (const uint64_t limit = now_ns() + kGrace; buffers_.lent() != 0 && now_ns() < limit; flush(0)) usleep(2000);
  flush(kForcedFlush);
}

// Full mode observes nothing from here on, since busy time would be false without the work that has not ended.
void Timer::end_behind_backlog() {
  // Beforehand, since behind a backlog CUPTI can take many seconds over each call.
  const uint64_t recorded_until = buffers_.first_refusal_or(now_ns());
  if (counts_calls_) can_estimate_ = false;
  for (int tries = 0; on_ && tries < kTriesToStop; tries++) end();
  if (on_) hand_back();
  stop_ = on_.exchange(false) ? Stop::kEndlessBacklog : Stop::kBacklog;
  if (!can_estimate_) unobserved_since_ = recorded_until;
  {
    Profile::Batch batch(session_.profile());
    batch.set_unobserved_since(unobserved_since_);
    batch.set_held_up(true);
  }
  drain();
  takes_records_ = false;
}

void Timer::check_for_takeover(bool last) {
  const uint64_t kernels = watching_.traced_kernels;
  no_buffers_.observe(kernels + watching_.traced_replays, buffers_.traffic());
  // Requests behind a backlog show that CUPTI still records for us.
  const uint64_t requests = backlog_ != Buffers::Backlog::kNone ? buffers_.traffic() : 0;
  no_kernels_.observe(kernels, buffers_with_kernels_ + requests);
  const uint64_t unrecorded = std::max(no_buffers_.unrecorded_ticks(), no_kernels_.unrecorded_ticks());
  if (unrecorded == 0) heard_at_ = now_ns();
  silent_ = unrecorded >= kTicksOfSilence;
  if (unrecorded < (last ? kTicksOfSilence : kTicksToSuspectTakeover)) return;
  // The kinds that are on are now the other profiler's, so they are left alone.
  takes_records_ = silent_ = false;
  unobserved_since_ = heard_at_;
  stop_ = Stop::kTakenOver;
  if (last) count_taken_kernels();
}

// In a trace window they were counted all the same.
void Timer::count_taken_kernels() {
  const uint64_t launched = counts_calls_ ? watching_.traced_kernels.load() : 0;
  Profile::Batch batch(session_.profile());
  batch.records().dropped = std::max(batch.records().dropped, launched - std::min(launched, eager_records_.load()));
}

void Timer::on_buffer_complete(uint8_t* buffer, size_t used) {
  if (used != 0 && takes_records_) {
    const ClockReading reading = cupti_.read_clocks();
    Profile::Batch batch(session_.profile());
    clock_.synchronise(reading);
    RecordReader reader(batch, clock_, counts_calls_, counts_calls_ ? 0 : began_at_.load());
    bool kernels = false;
    uint64_t eager = 0;
    for (Record* record = nullptr; cupti_.cuptiActivityGetNextRecord(buffer, used, &record) == kSuccess;) {
      kernels |= record->kind == kKernels;
      eager += record->kind == kKernels && reinterpret_cast<const KernelRecord*>(record)->graph == 0 ? 1 : 0;
      reader.add(*record);
    }
    eager_records_ += eager;
    if (kernels) buffers_with_kernels_++;
  }
  buffers_.take_back(buffer);
}

std::string Timer::stopped_because() const {
  constexpr const char* kBacklog = "CUPTI kept ever more records back behind a kernel that did not end";
  switch (stop_.load()) {
    case Stop::kNot:
      return "";
    case Stop::kConditional:
      return "it has graphs with conditional nodes, and CUPTI can crash a process when it traces their kernels";
    case Stop::kRebuild:
      return "it destroys graphs and builds new ones, which can crash a process that CUPTI 12.9 traces";
    case Stop::kTakenOver:
      return "another profiler has taken CUPTI's records, so totals lack the seconds until that was noticed";
    case Stop::kBacklog:
      return kBacklog;
    default:
      return std::string(kBacklog) +
             "; CUPTI cannot be stopped safely, and takes ever more of the workload's CPU and memory";
  }
}

std::string Timer::impairment() const {
  // The flush that ends a backlog can last as long as the kernel does, and the backlog is the better reason.
  if (calling_.stuck() && stop_ < Stop::kBacklog)
    return "CUPTI has not returned from a call, so recent kernels are missing or have no time";
  if (among_conditionals_ && on_) return "CUPTI could not be stopped in time, though " + stopped_because();
  if (!counts_calls_ && stop_ >= Stop::kTakenOver)
    return "kernels lack their time in a trace window: " + stopped_because();
  if (!on_) return "";
  if (stop_ == Stop::kTakenOver) return stopped_because();
  if (flush_result_ != kSuccess) {
    return "CUPTI's flush fails with error " + std::to_string(flush_result_) +
           "; another profiler may have shut it down";
  }
  if (backlog_ != Buffers::Backlog::kNone) {
    return "CUPTI keeps records back behind GPU work that has not ended, so recent kernels are missing";
  }
  if (clock_unsteady_) {
    return "CUPTI's clock does not keep time, so its records are counted as invalid; "
           "another profiler may have replaced it";
  }
  return "";
}

bool Timer::records_are_held_up() const {
  return backlog_ != Buffers::Backlog::kNone || (on_ && (calling_.stuck() || silent_));
}

void Timer::describe(gpuprof_header& header) const {
  if (!bound_) return;
  header.leaked_bytes = CuptiLeak::bytes();
  if (drops_unknown_) header.flags |= GPUPROF_FLAG_DROPS_UNKNOWN;
  set_text(header.library_path, cupti_.path);
  set_text(header.library_version, cupti_.release());
}

}  // namespace gpuprof::cuda
