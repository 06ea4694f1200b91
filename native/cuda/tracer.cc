#include "cuda/tracer.h"

#include "core/probe_reader.h"
#include "core/text.h"
#include "cuda/cupti_leak.h"

namespace gpuprof::cuda {
namespace {

constexpr uint64_t kFlushInterval = 200 * kMillisecond;
constexpr uint64_t kExitFlushLimit = 2 * kSecond;
constexpr uint64_t kLongOverdue = 5 * kSecond;
constexpr uint32_t kRarelyInMilliseconds = 30 * 60 * 1000;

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
  // Otherwise CUPTI flushes whenever a buffer fills, even during a replay.
  if (flush_can_lose_replay_) vendor_.cuptiActivityFlushPeriod(kRarelyInMilliseconds);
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
  if (used != 0 && given_up_at_ == 0) {
    const ClockReading reading = read_clocks(vendor_);
    Profile::Batch batch(session_.profile());
    clock_.synchronise(reading);
    RecordFolder folder(batch, clock_, graphs_.mode == GPUPROF_GRAPH_NODE);
    bool kernels = false;
    bool replays = false;
    for (Record* record = nullptr; vendor_.cuptiActivityGetNextRecord(buffer, used, &record) == kSuccess;) {
      if (record->kind == kCopies && probe_reader::take_copy(reinterpret_cast<CopyRecord*>(record)->call)) continue;
      kernels |= record->kind == kKernels;
      replays |= record->kind == kWholeGraphs;
      const uint64_t invalid = batch.records().invalid;
      folder.fold(*record);
      const bool may_be_lost = flush_can_lose_replay_ && record->kind == kWholeGraphs;
      if (batch.records().invalid != invalid && !may_be_lost) unfinished_work_++;
    }
    if (kernels) buffers_with_kernels_++;
    if (replays) buffers_with_replays_++;
  }
  buffers_.take_back(buffer);
}

std::string Tracer::impairment() const {
  if (flushing_.stuck()) return "CUPTI's flush has not returned, so recent kernels are missing";
  if (flush_result_ != kSuccess) {
    return "CUPTI's flush fails with error " + std::to_string(flush_result_) +
           "; another profiler may have shut it down";
  }
  if (given_up_at_ != 0) {
    return std::string("recording has ended for good, because CUPTI kept ever more records back behind ") +
           (flush_can_lose_replay_ ? "a replay that it lost, as CUPTI 12 can, or behind " : "") +
           "a kernel that did not end; that work and all later work is missing; " +
           (stopped_ ? "use --trace light"
                     : "CUPTI cannot be stopped safely, and takes ever more of the workload's CPU and memory; "
                       "restart with --trace light");
  }
  if (taken_over_at_ != 0) {
    return "another profiler has taken CUPTI's records, so kernels are missing; gpuprof takes them back after " +
           std::to_string(takeover_hold_ / kSecond) + " s; use --trace off to leave them to it";
  }
  if (backlog_ != Buffers::Backlog::kNone) {
    return "CUPTI keeps records back behind GPU work that has not ended, so recent kernels are missing";
  }
  if (unheard_for_ > kLongOverdue) {
    return "CUPTI " + vendor_.release() +
           " cannot be asked for records while a graph runs, so recent kernels are missing until replays leave a gap "
           "or a buffer fills";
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
  const uint64_t arrived_until = backlog_ == Buffers::Backlog::kNone ? seldom_heard_at_.load() : 0;
  Session::set_held_up(header, flushing_.stuck() || records_are_delayed() || arrived_until != 0, arrived_until);
  header.graph_mode = graphs_.mode;
  header.leaked_bytes = CuptiLeak::bytes();
  if (drops_unknown_) header.flags |= GPUPROF_FLAG_DROPS_UNKNOWN;
  set_text(header.library_path, vendor_.path);
  set_text(header.library_version, vendor_.release());
}

}  // namespace gpuprof::cuda
