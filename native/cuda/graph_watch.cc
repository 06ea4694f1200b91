#include "cuda/graph_watch.h"

#include <algorithm>

#include "core/graph_ledger.h"

namespace gpuprof::cuda {
namespace {

const ExecParams& exec_params(const CallbackData& call) { return *static_cast<const ExecParams*>(call.params); }

std::shared_ptr<const GraphShape> shape_of(const std::shared_ptr<const GraphContents>& contents) {
  return {contents, &contents->shape};
}

// What a launch keeps between its two callbacks. Graph launches do not nest.
struct LaunchInProgress {
  bool active;
  uint32_t graph;
  uint64_t began;
  TraceSwitch::Launch launch;
};
thread_local LaunchInProgress in_progress;

}  // namespace

void GraphWatch::on_call(Call meaning, const CallbackData& call) {
  const bool entering = call.site == kApiEnter;
  if (meaning == Call::kGraphLaunch || meaning == Call::kGraphLaunchPerThread) {
    return entering ? begin_launch(call, meaning == Call::kGraphLaunchPerThread) : end_launch(call);
  }
  if (entering) {
    switch_.begin_build(meaning == Call::kInstantiate || meaning == Call::kInstantiateWithFlags ||
                        meaning == Call::kInstantiateWithParams);
    // At entry, because afterwards another thread's new graph may get the same handle.
    if (meaning == Call::kDestroy) destroyed(call);
    return;
  }
  switch_.end_build();
  if (*call.result == kSuccess) after_build(meaning, call);
}

GraphWatch::Graph* GraphWatch::find(const CallbackData& call) {
  const auto found = graphs_.find(exec_params(call).exec);
  return found == graphs_.end() ? nullptr : &found->second;
}

void GraphWatch::tell(GraphEvent event) {
  if (!events_.push(std::move(event))) lost_++;
}

void GraphWatch::begin_launch(const CallbackData& call, bool per_thread_stream) {
  launches_.fetch_add(1, std::memory_order_relaxed);
  if (must_enable_ && must_enable_.exchange(false)) {
    switch_.begin_build(true);
    switch_.end_build();
  }
  if (sampling_.share <= 0 || paused_) return;
  const uint64_t now = now_ns();
  Tracing wanted = Tracing::kWhole;
  uint32_t id = 0;
  {
    const std::lock_guard<std::mutex> lock(mutex_);
    if (const Graph* graph = find(call)) {
      id = graph->id;
      wanted = graph->schedule.wanted(now);
    }
  }
  Handle stream = exec_params(call).target;
  if (stream == nullptr && per_thread_stream) {
    stream = reinterpret_cast<Handle>(kPerThreadStream);  // NOLINT(performance-no-int-to-ptr)
  }
  if (wanted == Tracing::kNone && !can_go_untimed(stream, now)) wanted = Tracing::kWhole;
  in_progress = {true, id, now, switch_.begin_launch(wanted)};
  if (in_progress.launch.tracing == Tracing::kNodes) tell({GraphEvent::kSampled, id, call.call, now, nullptr});
}

// An untimed launch is counted on trust, so it must really run rather than be captured.
bool GraphWatch::can_go_untimed(Handle stream, uint64_t now) {
  uint32_t capturing = 0;
  return switch_.watch_eager(now) && vendor_.cuStreamIsCapturing(stream, &capturing) == kSuccess && capturing == 0;
}

void GraphWatch::end_launch(const CallbackData& call) {
  if (!in_progress.active) return;
  in_progress.active = false;
  switch_.end_launch(in_progress.launch);
  if (*call.result != kSuccess) return;
  const uint64_t now = now_ns();
  const Tracing tracing = in_progress.launch.tracing;
  // The replay can start before the call returns, so its place is sought from when the call began.
  if (tracing == Tracing::kNone) tell({GraphEvent::kUntimed, in_progress.graph, call.call, in_progress.began, nullptr});
  const std::lock_guard<std::mutex> lock(mutex_);
  if (Graph* graph = find(call)) graph->schedule.launched(tracing, now);
}

void GraphWatch::after_build(Call meaning, const CallbackData& call) {
  const auto* instantiation = static_cast<const InstantiateParams*>(call.params);
  switch (meaning) {
    case Call::kInstantiate:
      return instantiated(call, 0);
    case Call::kInstantiateWithFlags:
      return instantiated(call, instantiation->flags);
    case Call::kInstantiateWithParams:
      return instantiated(call, *instantiation->flags_ptr);
    case Call::kUpdate:
      return updated(call);
    case Call::kSetKernelV1:
    case Call::kSetKernel: {
      const auto* params = static_cast<const KernelNodeParams*>(exec_params(call).details);
      return kernel_set(call, params->function, meaning == Call::kSetKernel ? params->kernel : nullptr);
    }
    case Call::kSetNode: {
      const auto* params = static_cast<const NodeParams*>(exec_params(call).details);
      if (params->type == kKernelNode) kernel_set(call, params->kernel.function, params->kernel.kernel);
      if (params->type == kChildGraphNode) loosened(call);
      return;
    }
    case Call::kAlterNodes:
      return loosened(call);
    default:
      return;
  }
}

void GraphWatch::instantiated(const CallbackData& call, uint64_t flags) {
  const auto& params = *static_cast<const InstantiateParams*>(call.params);
  uint32_t id = 0;
  if (vendor_.cuptiGetGraphExecId(*params.exec, &id) != kSuccess) return;
  const auto contents = std::make_shared<const GraphContents>(read_graph(vendor_, params.graph));
  // The device launches these without us, so their tracing is never switched.
  const bool device_launched = (flags & kInstantiateForDeviceLaunch) != 0;
  // Traced node by node, a graph without GPU work would leave no record of its replay.
  const GraphShape& shape = contents->shape;
  const bool no_work = shape.fixed && shape.kernels.empty() && shape.copies == 0 && shape.memsets == 0;
  const double share = device_launched || no_work ? 0 : sampling_.share;

  const std::lock_guard<std::mutex> lock(mutex_);
  graphs_.erase(*params.exec);
  if (graphs_.size() >= GraphLedger::kMaxGraphs) return;
  Graph graph{id, contents, nullptr, {share, sampling_.may_restore}};
  reshape(graphs_.emplace(*params.exec, std::move(graph)).first->second, shape_of(contents), call.call);
}

void GraphWatch::updated(const CallbackData& call) {
  const auto contents = std::make_shared<const GraphContents>(read_graph(vendor_, exec_params(call).target));
  const std::lock_guard<std::mutex> lock(mutex_);
  Graph* graph = find(call);
  // A node that was disabled stays so through an update.
  if (graph == nullptr || !graph->shape->fixed || graph->shape->identity == contents->shape.identity) return;
  reshape(*graph, shape_of(contents), call.call);
}

// Frameworks set a node's arguments before most launches. Only another kernel changes the shape.
void GraphWatch::kernel_set(const CallbackData& call, Handle function, Handle kernel) {
  const char* name = kernel_name(vendor_, function, kernel);
  {
    const std::lock_guard<std::mutex> lock(mutex_);
    const Graph* graph = find(call);
    if (graph == nullptr) return;
    const GraphContents& built = *graph->built;
    Handle node = exec_params(call).target;
    const auto found = std::lower_bound(built.kernel_nodes.begin(), built.kernel_nodes.end(), std::pair(node, 0U));
    if (name != nullptr && graph->shape->identity == built.shape.identity && found != built.kernel_nodes.end() &&
        found->first == node &&
        strncmp(built.shape.kernels[found->second].name.c_str(), name, GPUPROF_MAX_NAME_BYTES) == 0) {
      return;
    }
  }
  loosened(call);
}

// The graph has changed in a way that we do not follow, so from here on its calls come from samples.
void GraphWatch::loosened(const CallbackData& call) {
  const std::lock_guard<std::mutex> lock(mutex_);
  Graph* graph = find(call);
  if (graph == nullptr || !graph->shape->fixed) return;
  auto shape = std::make_shared<GraphShape>(*graph->shape);
  shape->fixed = false;
  reshape(*graph, std::move(shape), call.call);
}

void GraphWatch::reshape(Graph& graph, std::shared_ptr<const GraphShape> shape, uint32_t call) {
  graph.shape = std::move(shape);
  graph.schedule.set_fixed(graph.shape->fixed);
  graph.schedule.reshaped();
  tell({GraphEvent::kShaped, graph.id, call, now_ns(), graph.shape});
}

void GraphWatch::destroyed(const CallbackData& call) {
  const std::lock_guard<std::mutex> lock(mutex_);
  const Graph* graph = find(call);
  if (graph == nullptr) return;
  tell({GraphEvent::kDestroyed, graph->id, call.call, now_ns(), nullptr});
  graphs_.erase(exec_params(call).exec);
}

}  // namespace gpuprof::cuda
