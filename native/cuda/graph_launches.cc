#include <utility>

#include "cuda/cupti_leak.h"
#include "cuda/graph_watch.h"

namespace gpuprof::cuda {

void GraphWatch::begin_launch(const CallbackData& call, bool per_thread_stream, InProgress& launch) {
  launches_.fetch_add(1, std::memory_order_relaxed);
  if (must_enable_ && must_enable_.exchange(false)) kind_.turn_on_unless_held();
  ExecParams& params = exec_params(call);
  launch.exec = params.exec;
  launch.stream = streams_.identify(params.target, per_thread_stream);

  // A sample's records are known by their call's id, which CUPTI can get stuck on.
  thread_local uint32_t last_call = 0;
  const bool may_sample = std::exchange(last_call, call.call) != call.call && !paused_;
  const uint64_t now = now_ns();
  bool built_off = false;
  {
    const std::lock_guard<std::mutex> lock(mutex_);
    built_off = !stopped_ && built_off_.count(launch.exec) != 0;
    if (Graph* graph = find(launch.exec)) {
      if (graph->launching++ != 0) graph->contended = true;
      if (!(graph->last_stream == launch.stream) && std::exchange(graph->unannounced, false) &&
          !tracing_.marking->recall_launches(launch.exec)) {
        graph->contended = true;
      }
      launch.first = !graph->schedule.has_begun();
      launch.due = may_sample && twin_may_follow(*graph, launch.stream) && graph->context == call.context &&
                   (launch.wanted || graph->schedule.due(now));
    }
  }
  // A build in the background would keep the gate for longer than a launch may wait.
  if (launch.due && being_built_ == nullptr && !is_capturing(launch.stream.handle))
    launch.pass = gate_.try_enter_alone();
  const bool alone = launch.pass == GraphGate::Pass::kAlone;
  if (!alone) launch.pass = built_off ? gate_.enter_alone() : gate_.enter();
  keep_order(launch, alone);

  launch.holds_kind_off = (launch.twin || built_off) && kind_.hold_off();
  // A launch that has outwaited a sample holds nothing, or overlapping ones could keep the kind off for ever.
  if (!stopped_ && (launch.holds_kind_off || kind_.is_off())) {
    tell({GraphEvent::kSampled, launch.id, call.call, now, nullptr});
  }
  // The driver reads its arguments from here after the callback. The ledger notices one that does not.
  if (launch.twin && launch.holds_kind_off) params.exec = launch.twin->handle();
}

// The driver runs a graph's launches in order, whatever their streams. For a twin, that is left to us.
bool GraphWatch::twin_may_follow(const Graph& graph, const Stream& stream) {
  // A twin that times itself must have been read since its last launch.
  return graph.twin && graph.twin->attached.use_count() <= 1 && !graph.contended &&
         (graph.last_stream == stream || !graph.schedule.has_begun());
}

// Inside the gate, since another thread may have launched the graph during the wait.
void GraphWatch::keep_order(InProgress& launch, bool wants_twin) {
  Shared follows;
  {
    const std::lock_guard<std::mutex> lock(mutex_);
    const Graph* graph = find(launch.exec);
    if (graph == nullptr) return;
    launch.id = graph->id;
    if (wants_twin && twin_may_follow(*graph, launch.stream)) launch.twin = graph->twin;
    if (!(graph->last_stream == launch.stream)) follows = graph->twin_done;
  }
  if (follows && !is_capturing(launch.stream.handle)) {
    const OwnCalls own(vendor_);
    vendor_.cuStreamWaitEvent(launch.stream.handle, follows->handle(), 0);
  }
}

void GraphWatch::end_launch(const CallbackData& call, InProgress& launch) {
  const bool sampled = std::exchange(exec_params(call).exec, launch.exec) != launch.exec;
  const bool succeeded = *call.result == kSuccess;
  {
    const GraphGate::Stay stay(gate_, launch.pass);
    if (launch.holds_kind_off) kind_.release();
    launch.twin.reset();
    // Otherwise the sample stays due, and a twin that cannot run would fail every later launch.
    if (sampled && !succeeded) drop_copies(launch.exec, GPUPROF_OBSTACLE_REFUSED);
    note_launch(launch, succeeded, sampled);
    if (succeeded && tracing_.follows_replays && !stopped_ && !is_capturing(launch.stream.handle)) {
      running_.add(call.context, launch.stream, twins_.mark(launch.stream.handle));
    }
  }
  // Here rather than before a launch, so that the GPU has work meanwhile.
  if (succeeded && tracing_.sampled_share > 0) build_twin_if_due(launch.exec, call.context);
}

void GraphWatch::note_launch(InProgress& launch, bool succeeded, bool sampled) {
  Shared twin_done = succeeded && sampled ? twins_.mark(launch.stream.handle) : nullptr;
  const uint64_t now = now_ns();
  const std::lock_guard<std::mutex> lock(mutex_);
  Graph* graph = find(launch.exec);
  if (graph == nullptr) return;
  graph->launching--;
  if (!succeeded) return;
  graph->changed = false;
  launch.repeats = tracing_.marking != nullptr && graph->last_stream == launch.stream;
  graph->unannounced = graph->unannounced || launch.repeats;
  graph->last_stream = launch.stream;
  graph->twin_done.swap(twin_done);
  if (twin_done) twin_done->reclaim();
  graph->schedule.launched(sampled, now);
  if (sampled) graph->twin_used_at = now;
  if (launch.due && !sampled) graph->schedule.postpone(now);
}

bool GraphWatch::is_capturing(Handle stream) const {
  const OwnCalls own(vendor_);
  uint32_t capturing = 0;
  return vendor_.cuStreamIsCapturing(stream, &capturing) != kSuccess || capturing != 0;
}

void GraphWatch::build_twin_if_due(Handle exec, Handle context) {
  Shared blueprint;
  uint64_t flags = 0;
  const uint64_t now = now_ns();
  {
    const std::lock_guard<std::mutex> lock(mutex_);
    const Graph* graph = find(exec);
    if (graph == nullptr || !graph->blueprint || graph->twin || graph->contended) return;
    if (graph->context != context || !graph->schedule.due(now)) return;
    blueprint = graph->blueprint;
    flags = graph->flags;
  }
  const GraphGate::Stay stay(gate_, may_build(now) ? gate_.try_enter_alone() : GraphGate::Pass::kNone);
  make_twin(exec, blueprint, flags, stay.alone());
}

bool GraphWatch::may_build(uint64_t now) const {
  return !paused_ && !CuptiLeak::graph_work_would_start_it() && twins_.can_afford(now);
}

GraphWatch::Known GraphWatch::look_up(Handle exec) {
  const std::lock_guard<std::mutex> lock(mutex_);
  const Graph* graph = find(exec);
  if (graph == nullptr) return {};
  if (graph->contended && graph->blueprint) return {graph->shape, GPUPROF_OBSTACLE_STREAMS};
  return {graph->shape, graph->obstacle, graph->blueprint && !graph->twin, graph->changed};
}

void GraphWatch::build_twin(Handle exec, Handle context, uint64_t epoch) {
  const GraphGate::Stay stay(gate_, gate_.enter());
  const std::unique_lock<std::mutex> building(building_, std::try_to_lock);
  if (!building || epoch != epoch_) return;
  Shared blueprint;
  uint64_t flags = 0;
  {
    const std::lock_guard<std::mutex> lock(mutex_);
    const Graph* graph = find(exec);
    if (graph == nullptr || !graph->blueprint || graph->twin || graph->context != context) return;
    blueprint = graph->blueprint;
    flags = graph->flags;
    being_built_ = exec;
  }
  tracing_.marking->in_context(context, [&] { make_twin(exec, blueprint, flags, may_build(now_ns())); });
  blueprint.reset();
  being_built_ = nullptr;
}

void GraphWatch::make_twin(Handle exec, const Shared& blueprint, uint64_t flags, bool allowed) {
  Shared twin;
  allowed = allowed && twins_.has_memory();
  if (allowed) {
    while (twins_.lacks_room_for(*blueprint) && take_stalest_twin()) {
    }
    twin = twins_.build(*blueprint, flags, tracing_.marking);
  }
  const uint64_t now = now_ns();
  const std::lock_guard<std::mutex> lock(mutex_);
  Graph* graph = find(exec);
  if (graph == nullptr || graph->blueprint != blueprint) return;
  graph->obstacle = twin ? GPUPROF_OBSTACLE_NONE : allowed ? GPUPROF_OBSTACLE_REFUSED : GPUPROF_OBSTACLE_LIMIT;
  if (!twin) return graph->schedule.postpone(now);
  graph->twin.swap(twin);
  graph->twin_used_at = now;
  twinned_.insert(exec);
}

Shared GraphWatch::take_stalest_twin() {
  const std::lock_guard<std::mutex> lock(mutex_);
  Graph* stalest = nullptr;
  for (auto it = twinned_.begin(); it != twinned_.end();) {
    Graph* graph = find(*it);
    if (graph == nullptr || !graph->twin) {
      it = twinned_.erase(it);
      continue;
    }
    if (stalest == nullptr || graph->twin_used_at < stalest->twin_used_at) stalest = graph;
    ++it;
  }
  return stalest == nullptr ? nullptr : std::move(stalest->twin);
}

}  // namespace gpuprof::cuda
