#include "cuda/tracer.h"

#include <unistd.h>

#include <utility>

#include "core/probe_reader.h"
#include "core/text.h"
#include "cuda/cupti_leak.h"
#include "cuda/devices.h"

namespace gpuprof::cuda {
namespace {

constexpr uint64_t kFlushInterval = 200 * kMillisecond;
constexpr uint64_t kExitFlushLimit = 2 * kSecond;
// Kernels that are still running at exit get this long to finish.
constexpr uint64_t kExitGrace = 250 * kMillisecond;
// Capturing a graph also launches without leaving records, but not for this long.
constexpr uint64_t kTicksToSuspectTakeover = 25;
constexpr uint64_t kTicksToSuspectTakeoverAtExit = 3;
// How long a tick looks for a moment between two replays.
constexpr uint64_t kPatienceForReplays = kFlushInterval / 2;
constexpr uint64_t kOverdue = kSecond;
constexpr uint64_t kLongOverdue = 5 * kSecond;

constexpr Activity kEagerWork[] = {kKernels, kCopies, kPeerCopies, kMemsets};

}  // namespace

Tracer::Tracer(EntryPoints entry_points)
    : entry_points_(entry_points),
      takeover_hold_(static_cast<uint64_t>(number_variable("GPUPROF_CUDA_RESUME_SECONDS", 1, 1e6, 60)) * kSecond) {}

void Tracer::start() {
  unavailable_ = attach();
  if (unavailable_.empty() && !flusher_.start("gpuprof-flush", kFlushInterval, [this](bool last) { tick(last); })) {
    unavailable_ = "no thread could be started to collect records";
  }
  session_.start([this](gpuprof_header& header) { describe(header); });
}

void Tracer::finish() {
  if (unavailable_.empty() && !flusher_.finish(kExitFlushLimit)) flushing_.give_up();
  session_.finish();
}

std::string Tracer::attach() {
  std::string problem = vendor_.bind_driver(dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD));
  if (problem.empty()) problem = vendor_.bind_cupti();
  if (problem.empty()) problem = vendor_.subscribe(entry_points_.on_call);
  if (!problem.empty()) return problem;

  graphs_ = graph_settings(vendor_);
  const bool whole_graphs = graphs_.mode != GPUPROF_GRAPH_NODE;
  flush_can_lose_replay_ = whole_graphs && vendor_.version < kCupti13_0;
  graph_watch_.set_tracing({whole_graphs, graphs_.sampled_share, nullptr, flush_can_lose_replay_});
  flushed_at_ = heard_at_ = now_ns();
  Buffers::Policy policy = vendor_.arrange_buffers();
  policy.should_not_fill = flush_can_lose_replay_;
  per_thread_buffers_ = policy.per_thread;
  buffers_.set_policy(policy);
  if (problem = enable_records(whole_graphs); !problem.empty()) return problem;
  CuptiLeak::on_attach(vendor_.version);

  // Waits are timed from callbacks on the calls that wait. CUPTI's synchronisation
  // records would slow every driver call, and do not cover copies that block.
  // No callback is ever switched again: one that goes off while a thread is inside
  // that call makes CUPTI give all the thread's later calls the same id.
  for (auto call = Call::kWaitContext; call <= Call::kEndContext;
       call = static_cast<Call>(static_cast<int>(call) + 1)) {
    watch_calls(vendor_, call);
  }
  return "";
}

std::string Tracer::enable_records(bool whole_graphs) {
  Result result =
      vendor_.cuptiActivityRegisterCallbacks(entry_points_.on_buffer_request, entry_points_.on_buffer_complete);
  if (result == kSuccess && whole_graphs) result = vendor_.cuptiActivityEnable(kWholeGraphs);
  for (const Activity kind : kEagerWork) {
    if (result == kSuccess) result = vendor_.cuptiActivityEnable(kind);
  }
  return result == kSuccess ? "" : "CUPTI " + vendor_.release() + " refuses to trace: " + vendor_.explain(result);
}

void Tracer::on_call(CallbackId id, const CallbackData& call) {
  if (OwnCalls::active()) return;
  const Call meaning = meaning_of(id);
  if (probe_reader::is_this_thread()) {
    if (meaning == Call::kCopy && call.site == kApiEnter) probe_reader::note_copy(call.call);
    return;
  }
  if (meaning == Call::kEndContext) probe_reader::on_context_end(call.site == kApiEnter);
  switch (meaning) {
    case Call::kIgnored:
      return;
    case Call::kWaitContext:
      return on_wait(GPUPROF_WAIT_CONTEXT, call);
    case Call::kWaitStream:
      return on_wait(GPUPROF_WAIT_STREAM, call);
    case Call::kWaitEvent:
      return on_wait(GPUPROF_WAIT_EVENT, call);
    case Call::kStreamWaitsEvent:
      return on_wait(GPUPROF_WAIT_STREAM_ON_EVENT, call);
    case Call::kCopy:
      return on_wait(GPUPROF_WAIT_COPY, call);
    case Call::kEagerLaunch:
      if (call.site != kApiEnter) return;
      eager_launches_.fetch_add(1, std::memory_order_relaxed);
      return CuptiLeak::on_eager_launch();
    default:
      return graph_watch_.on_call(meaning, call);
  }
}

void Tracer::on_wait(gpuprof_wait_kind kind, const CallbackData& call) {
  HostWaits& waits = session_.profile().waits();
  if (call.site == kApiEnter) {
    *call.scratch = waits.begin(kind, now_ns());
  } else {
    waits.end(static_cast<HostWaits::Ticket>(*call.scratch), now_ns());
  }
}

void Tracer::on_buffer_complete(uint8_t* buffer, size_t used) {
  if (used != 0) {
    const ClockReading reading = read_clocks(vendor_);
    Profile::Batch batch(session_.profile());
    clock_.synchronise(reading);
    RecordFolder folder(batch, clock_, graphs_.mode == GPUPROF_GRAPH_NODE);
    bool kernels = false;
    for (Record* record = nullptr; vendor_.cuptiActivityGetNextRecord(buffer, used, &record) == kSuccess;) {
      if (record->kind == kCopies && probe_reader::take_copy(reinterpret_cast<CopyRecord*>(record)->call)) continue;
      kernels |= record->kind == kKernels;
      folder.fold(*record);
    }
    if (kernels) buffers_with_kernels_++;
  }
  buffers_.take_back(buffer);
  buffers_returned_++;
}

void Tracer::tick(bool last) {
  // The first tick comes while cuInit is still running. A short program may be over before the second.
  for (int tries = 0; !devices_identified_ && tries < 40; tries++) {
    devices_identified_ = identify_devices(vendor_, session_.profile());
    if (devices_identified_ || last) break;
    usleep(5000);
  }
  if ((!devices_identified_ && !last) || stopped_at_ != 0) return;
  // Even under suspicion of a takeover, since a record that arrives is what clears it.
  const bool flushed = flush_if_safe();
  if (last) drain();
  check_for_delay(flushed || last);
  // During a takeover the kinds that are on are the other profiler's.
  if (backlog_ == Buffers::Backlog::kTooMuch && taken_over_at_ == 0 && !last) stop_tracing();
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
  if (per_thread_buffers_ && (flushed || last)) check_for_takeover(reading.after, last);
  if (last) return;
  const uint64_t unobserved_since = std::max(stopped_at_, taken_over_at_);
  Profile::Batch(session_.profile()).set_unobserved_since(unobserved_since);
  graph_watch_.pause(unobserved_since != 0 || original_nodes_ != 0 || backlog_ != Buffers::Backlog::kNone);
  session_.publish_soon();
}

void Tracer::drain() {
  for (const uint64_t limit = now_ns() + kExitGrace; buffers_.lent() != 0 && now_ns() < limit; flush_if_safe()) {
    usleep(2000);
  }
  // A forced flush spoils the records of running kernels, and CUPTI then grows with every launch that it traces.
  // So it comes only at the end, and only for our own.
  if (taken_over_at_ == 0) flush(kForcedFlush);
}

// CUPTI 12 may never finish the record of a replay that runs during a flush.
bool Tracer::flush_if_safe() {
  if (!flush_can_lose_replay_) {
    flush(0);
    return true;
  }
  for (const uint64_t limit = now_ns() + kPatienceForReplays; now_ns() < limit; usleep(1000)) {
    if (graph_watch_.has_running_replay()) continue;
    const GraphGate::Stay stay(graph_watch_.gate(), graph_watch_.gate().try_enter_alone());
    if (!stay.alone() || graph_watch_.has_running_replay()) continue;
    flush(0);
    return true;
  }
  return false;
}

void Tracer::flush(uint32_t flags) {
  flushing_.begin();
  flush_result_ = vendor_.cuptiActivityFlushAll(flags);
  flushing_.end();
}

void Tracer::check_for_delay(bool flushed) {
  const uint64_t now = now_ns();
  const uint64_t returned = buffers_returned_;
  if (flushed) flushed_at_ = now;
  if (std::exchange(buffers_when_heard_, returned) != returned || flushed) heard_at_ = now;
  buffers_.set_unflushed(now > flushed_at_ + kOverdue);
  unheard_for_ = now - heard_at_;
  backlog_ = buffers_.backlog(now);
}

// Nothing else keeps CUPTI from growing behind a record that is never finished.
void Tracer::stop_tracing() {
  {
    const GraphGate::Stay stay(graph_watch_.gate(), graph_watch_.gate().enter_alone());
    // Turning kernel tracing off among conditional graphs can crash the workload.
    if (!stay.alone() || graph_watch_.has_seen_conditionals()) return;
    graph_watch_.pause(true);
    for (const Activity kind : kEagerWork) vendor_.cuptiActivityDisable(kind);
    graph_watch_.stop_tracing();
    stopped_at_ = now_ns();
  }
  drain();
}

void Tracer::count_losses() {
  size_t dropped = 0;
  if (vendor_.cuptiActivityGetNumDroppedRecords(nullptr, 0, &dropped) != kSuccess) drops_unknown_ = true;
  Profile::Batch(session_.profile()).records().dropped += dropped + graph_watch_.take_lost();
}

void Tracer::check_for_takeover(uint64_t now, bool last) {
  const uint64_t eager = eager_launches_.load(std::memory_order_relaxed);
  no_buffers_.observe(eager + graph_watch_.launches_seen(), buffers_.traffic());
  // A build shows that launches were captured. Some engines launch kernels in no other way.
  // Requests behind a backlog show that CUPTI still records for us.
  const uint64_t requests = backlog_ != Buffers::Backlog::kNone ? buffers_.traffic() : 0;
  no_kernels_.observe(eager, buffers_with_kernels_ + graph_watch_.builds_seen() + requests);
  const uint64_t unrecorded = std::max(no_buffers_.unrecorded_ticks(), no_kernels_.unrecorded_ticks());
  if (last) {
    if (unrecorded >= kTicksToSuspectTakeoverAtExit) was_taken_over_ = true;
    taken_over_at_ = 0;
    return;
  }
  if (unrecorded < kTicksToSuspectTakeover) {
    taken_over_at_ = 0;  // If there was a suspicion, the launches were those of a long capture.
  } else if (taken_over_at_ == 0) {
    taken_over_at_ = now;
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
  no_kernels_.reset();
  taken_over_at_ = 0;
}

std::string Tracer::impairment() const {
  if (flushing_.stuck()) return "CUPTI's flush has not returned, so recent kernels are missing";
  if (flush_result_ != kSuccess) {
    return "CUPTI's flush fails with error " + std::to_string(flush_result_) +
           "; another profiler may have shut it down";
  }
  if (stopped_at_ != 0) {
    return std::string("tracing has stopped for good, because CUPTI kept ever more records back behind ") +
           (flush_can_lose_replay_ ? "a replay that it lost, which CUPTI 13 does not do, or behind " : "") +
           "a kernel that did not end; that work and all later work is missing; use --trace light";
  }
  if (taken_over_at_ != 0) {
    return "another profiler has taken CUPTI's records, so kernels are missing; gpuprof takes them back after " +
           std::to_string(takeover_hold_ / kSecond) + " s; use --trace off to leave them to it";
  }
  if (backlog_ == Buffers::Backlog::kTooMuch && graph_watch_.has_seen_conditionals()) {
    return "CUPTI keeps ever more records back behind GPU work that has not ended, so the workload's memory grows, "
           "and tracing cannot be stopped safely among conditional graphs; use --trace light";
  }
  if (backlog_ != Buffers::Backlog::kNone) {
    return "CUPTI keeps records back behind GPU work that has not ended, so recent kernels are missing";
  }
  if (unheard_for_ > kLongOverdue) {
    return "CUPTI " + vendor_.release() +
           " cannot be asked for records while a graph runs, so recent kernels are missing until a buffer fills";
  }
  if (clock_unsteady_) {
    return "CUPTI's clock does not keep time, so its records are counted as invalid; "
           "another profiler may have replaced it";
  }
  if (was_taken_over_) {
    return "another profiler held CUPTI's records for a while, so totals lack that time; use --trace off beside it";
  }
  if (original_nodes_ != 0) {
    return "a graph was traced node by node when only its copy should have been, so sampling inside graphs has "
           "stopped and some kernel times may be too long; use --cuda-graph-trace graph or node";
  }
  return graphs_.fallback;
}

void Tracer::describe(gpuprof_header& header) const {
  const std::string reason = unavailable_.empty() ? impairment() : unavailable_;
  Session::set_state(header, !unavailable_.empty(), reason);
  Session::set_held_up(header, flushing_.stuck() || backlog_ != Buffers::Backlog::kNone || unheard_for_ > kOverdue);
  header.graph_mode = graphs_.mode;
  header.leaked_bytes = CuptiLeak::bytes();
  if (drops_unknown_) header.flags |= GPUPROF_FLAG_DROPS_UNKNOWN;
  set_text(header.library_path, vendor_.path);
  set_text(header.library_version, vendor_.release());
}

}  // namespace gpuprof::cuda
