#include <utility>

#include "cuda/graph_watch.h"

namespace gpuprof::cuda {

void GraphWatch::begin_launch(const CallbackData& call, bool per_thread_stream, InProgress& launch) {
  launches_.fetch_add(1, std::memory_order_relaxed);
  if (must_enable_ && must_enable_.exchange(false)) kind_.turn_on_unless_held();
  ExecParams& params = exec_params(call);
  launch.exec = params.exec;
  launch.stream.handle = params.target;
  Handle own_stream = reinterpret_cast<Handle>(kPerThreadStream);  // NOLINT(performance-no-int-to-ptr)
  if (params.target == own_stream || (params.target == nullptr && per_thread_stream)) {
    launch.stream = {own_stream, pthread_self()};
  }

  // A sample's records are known by their call's id, which CUPTI can get stuck on.
  thread_local uint32_t last_call = 0;
  const bool may_sample = std::exchange(last_call, call.call) != call.call && !paused_;
  const uint64_t now = now_ns();
  uint32_t id = 0;
  bool built_off = false;
  Shared follows;
  {
    const std::lock_guard<std::mutex> lock(mutex_);
    built_off = built_off_.count(launch.exec) != 0;
    if (Graph* graph = find(launch.exec)) {
      id = graph->id;
      // The driver runs a graph's launches in order, whatever their streams. For a twin, that is left to us.
      if (!(graph->last_stream == launch.stream)) {
        follows = graph->twin_done;
      } else if (may_sample && graph->context == call.context && graph->schedule.due(now)) {
        launch.twin = graph->twin;
      }
    }
  }
  if (follows && !is_capturing(launch.stream.handle)) {
    const OwnCalls own(vendor_);
    vendor_.cuStreamWaitEvent(launch.stream.handle, follows->handle(), 0);
  }

  if (launch.twin && !is_capturing(launch.stream.handle)) launch.pass = gate_.try_enter_alone();
  const bool alone = launch.pass == GraphGate::Pass::kAlone;
  if (!alone) launch.pass = built_off ? gate_.enter_alone() : gate_.enter();
  launch.holds_kind_off = alone || built_off ? kind_.hold_off() : kind_.hold_if_off();
  if (launch.holds_kind_off) tell({GraphEvent::kSampled, id, call.call, now, nullptr});
  // The driver reads its arguments from here after the callback. The ledger notices one that does not.
  if (alone && launch.holds_kind_off) params.exec = launch.twin->handle();
}

void GraphWatch::end_launch(const CallbackData& call, InProgress& launch) {
  const bool sampled = exec_params(call).exec != launch.exec;
  exec_params(call).exec = launch.exec;
  if (launch.holds_kind_off) kind_.release();
  gate_.leave(launch.pass);
  if (*call.result != kSuccess || tracing_.sampled_share <= 0) return;

  Shared twin_done = sampled ? twins_.mark(launch.stream.handle) : nullptr;
  const uint64_t now = now_ns();
  {
    const std::lock_guard<std::mutex> lock(mutex_);
    Graph* graph = find(launch.exec);
    if (graph == nullptr) return;
    graph->last_stream = launch.stream;
    graph->twin_done.swap(twin_done);
    graph->schedule.launched(sampled, now);
    if (sampled) graph->twin_used_at = now;
    if (launch.twin && !sampled) graph->schedule.postpone(now);
  }
  // Here rather than before a launch, so that the GPU has work meanwhile.
  build_twin_if_due(launch.exec, call.context);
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
    if (graph == nullptr || !graph->blueprint || graph->twin || graph->context != context || !graph->schedule.due(now))
      return;
    blueprint = graph->blueprint;
    flags = graph->flags;
  }
  Shared twin;
  if (!paused_ && twins_.can_afford(now)) {
    while (twins_.lacks_room_for(*blueprint) && take_stalest_twin()) {
    }
    if (const GraphGate::Pass pass = gate_.try_enter_alone(); pass == GraphGate::Pass::kAlone) {
      twin = twins_.build(*blueprint, flags);
      gate_.leave(pass);
    }
  }
  const std::lock_guard<std::mutex> lock(mutex_);
  Graph* graph = find(exec);
  if (graph == nullptr || graph->blueprint != blueprint) return;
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
