#include <algorithm>
#include <utility>

#include "core/graph_ledger.h"
#include "cuda/cupti_leak.h"
#include "cuda/graph_watch.h"

namespace gpuprof::cuda {
namespace {

std::shared_ptr<const GraphShape> shape_of(const std::shared_ptr<const GraphContents>& contents) {
  return {contents, &contents->shape};
}

bool instantiates(Call meaning) {
  return meaning == Call::kInstantiate || meaning == Call::kInstantiateWithFlags ||
         meaning == Call::kInstantiateWithParams;
}

bool builds(Call meaning) { return instantiates(meaning) || meaning == Call::kUpdate; }

bool launches(Call meaning) { return meaning == Call::kGraphLaunch || meaning == Call::kGraphLaunchPerThread; }

bool ends_something(Call meaning) { return meaning == Call::kEndContext || meaning == Call::kEndStream; }

// Building or changing a graph does. Launching or uploading one does only under whole-graph tracing.
bool starts_leak(Call meaning, bool traced_whole) {
  return launches(meaning) || meaning == Call::kUpload ? traced_whole : meaning != Call::kDestroy;
}

const InstantiateParams& instantiate_params(const CallbackData& call) {
  return *static_cast<const InstantiateParams*>(call.params);
}

// A graph that is updated before every launch is cloned when a sample is due, and otherwise this often.
constexpr uint64_t kClonesApart = kSecond;

}  // namespace

void GraphWatch::set_tracing(Tracing tracing) {
  tracing_ = tracing;
  kind_.set_absent(tracing.marking != nullptr);
  twins_.set_time_share(tracing.sampled_share / 2);
}

void GraphWatch::on_call(Call meaning, const CallbackData& call) {
  // Graph calls do not nest. It is a plain pointer because exit handlers run after threads' objects are destroyed.
  thread_local InProgress* open = nullptr;
  if (ends_something(meaning)) {
    if (InProgress none; call.site == kApiEnter) enter(meaning, call, none);
  } else if (call.site == kApiEnter) {
    open = new InProgress;
    enter(meaning, call, *open);
  } else if (open != nullptr) {
    const std::unique_ptr<InProgress> state(std::exchange(open, nullptr));
    leave(meaning, call, *state);
  }
}

void GraphWatch::enter(Call meaning, const CallbackData& call, InProgress& state) {
  if (meaning == Call::kEndContext) {
    running_.forget();
    return drop_twins();
  }
  if (meaning == Call::kEndStream) return streams_.destroyed(*static_cast<const Handle*>(call.params));
  if (starts_leak(meaning, tracing_.whole && tracing_.marking == nullptr)) CuptiLeak::on_graph_work();
  launches(meaning) ? begin_launch(call, meaning == Call::kGraphLaunchPerThread, state)
                    : begin_build(meaning, call, state);
}

void GraphWatch::leave(Call meaning, const CallbackData& call, InProgress& state) {
  if (!ends_something(meaning)) launches(meaning) ? end_launch(call, state) : end_build(meaning, call, state);
}

GraphWatch::Graph* GraphWatch::find(Handle exec) {
  const auto found = graphs_.find(exec);
  return found == graphs_.end() ? nullptr : &found->second;
}

void GraphWatch::tell(GraphEvent event) {
  if (!events_.push(std::move(event))) lost_++;
}

void GraphWatch::begin_build(Call meaning, const CallbackData& call, InProgress& build) {
  if (builds(meaning)) builds_.fetch_add(1, std::memory_order_relaxed);
  if (builds(meaning) && vendor_.has_graph_functions) {
    const OwnCalls own(vendor_);
    Handle source = meaning == Call::kUpdate ? exec_params(call).target : instantiate_params(call).graph;
    build.contents = std::make_shared<const GraphContents>(read_graph(vendor_, source));
  }
  // Building a graph with conditional nodes takes the driver's lock and then CUPTI's. Another
  // thread's graph call can take them the other way round, and both then hang, in any mode of tracing.
  // That goes for our own calls too, so copies are made and destroyed inside the gate.
  const bool conditional = build.contents && build.contents->conditional;
  if (conditional) conditionals_ = true;
  build.pass = conditional ? gate_.enter_alone() : gate_.enter();
  if (tracing_.whole && instantiates(meaning)) kind_.turn_on_unless_held();
  // A build that has outwaited a sample keeps the kind off to its end, rather than meet both states.
  build.holds_kind_off = builds(meaning) && kind_.hold_if_off();
  build.switches = kind_.switches();
  if (meaning == Call::kDestroy) {
    destroyed(call);  // At entry, because afterwards another thread's new graph may get the same handle.
  } else if (!instantiates(meaning) && meaning != Call::kUpload) {
    drop_copies(exec_params(call).exec);
  }
}

void GraphWatch::end_build(Call meaning, const CallbackData& call, InProgress& build) {
  {
    const GraphGate::Stay stay(gate_, build.pass);
    const bool met_kind_off = build.switches % 2 != 0 || build.switches != kind_.switches();
    if (build.holds_kind_off) kind_.release();
    if (*call.result != kSuccess || !tracing_.whole) return;
    if (instantiates(meaning) || (meaning == Call::kUpdate && met_kind_off)) {
      Handle exec = instantiates(meaning) ? *instantiate_params(call).exec : exec_params(call).exec;
      const std::lock_guard<std::mutex> lock(mutex_);
      built_off_.erase(exec);
      if (met_kind_off) built_off_.insert(exec);
    }
    const OwnCalls own(vendor_);
    after_build(meaning, call, build.contents);
  }
  if (meaning == Call::kUpdate) build_twin_if_due(exec_params(call).exec, call.context);
}

void GraphWatch::after_build(Call meaning, const CallbackData& call,
                             const std::shared_ptr<const GraphContents>& contents) {
  switch (meaning) {
    case Call::kInstantiate:
      return instantiated(call, 0, contents);
    case Call::kInstantiateWithFlags:
      return instantiated(call, instantiate_params(call).flags, contents);
    case Call::kInstantiateWithParams:
      return instantiated(call, *instantiate_params(call).flags_ptr, contents);
    case Call::kUpdate:
      return updated(call, contents);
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

void GraphWatch::instantiated(const CallbackData& call, uint64_t flags,
                              const std::shared_ptr<const GraphContents>& contents) {
  const InstantiateParams& params = instantiate_params(call);
  Graph graph;
  {
    // An entry under this handle is of a graph that went with its context.
    const std::lock_guard<std::mutex> lock(mutex_);
    if (Graph* stale = find(*params.exec)) {
      for (const Shared& object : {stale->blueprint, stale->twin, stale->twin_done}) {
        if (object) object->abandon();
      }
      graphs_.erase(*params.exec);
    }
    if (graphs_.size() >= GraphLedger::kMaxGraphs) return;
  }
  const Marking* marking = tracing_.marking;
  if (marking != nullptr) graph.id = ++own_ids_;
  if (!contents || (marking == nullptr && vendor_.cuptiGetGraphExecId(*params.exec, &graph.id) != kSuccess)) return;
  graph.context = call.context;
  graph.flags = flags;
  graph.built = contents;
  // The device launches some graphs without us.
  if (contents->can_have_twin && (flags & kInstantiateForDeviceLaunch) == 0 &&
      (marking == nullptr || marking->suits(params.graph, *contents))) {
    graph.schedule = SampleSchedule(tracing_.sampled_share);
    graph.blueprint = twins_.clone(params.graph, contents->shape.nodes);
  }
  const std::lock_guard<std::mutex> lock(mutex_);
  reshape(graphs_.emplace(*params.exec, std::move(graph)).first->second, shape_of(contents), call.call);
}

void GraphWatch::updated(const CallbackData& call, const std::shared_ptr<const GraphContents>& contents) {
  const uint64_t now = now_ns();
  {
    const std::lock_guard<std::mutex> lock(mutex_);
    Graph* graph = find(exec_params(call).exec);
    // A node that was disabled stays so through an update.
    if (graph == nullptr || !contents || !graph->shape->fixed) return;
    const bool other_kernels = graph->shape->identity != contents->shape.identity;
    if (other_kernels) reshape(*graph, shape_of(contents), call.call);
    if (tracing_.marking != nullptr) return;
    if (!contents->can_have_twin || (graph->flags & kInstantiateForDeviceLaunch) != 0) return;
    if (!other_kernels && !graph->schedule.due(now) && now < graph->cloned_at + kClonesApart) return;
    graph->cloned_at = now;
  }
  Shared blueprint = twins_.clone(exec_params(call).target, contents->shape.nodes);
  const std::lock_guard<std::mutex> lock(mutex_);
  if (Graph* graph = find(exec_params(call).exec)) graph->blueprint.swap(blueprint);
}

// Frameworks set a node's arguments before most launches. Only another kernel changes the shape.
void GraphWatch::kernel_set(const CallbackData& call, Handle function, Handle kernel) {
  const char* name = kernel_name(vendor_, function, kernel);
  {
    const std::lock_guard<std::mutex> lock(mutex_);
    const Graph* graph = find(exec_params(call).exec);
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

// The graph has changed in a way that we do not follow, so from here on its calls are estimates.
void GraphWatch::loosened(const CallbackData& call) {
  const std::lock_guard<std::mutex> lock(mutex_);
  Graph* graph = find(exec_params(call).exec);
  if (graph == nullptr || !graph->shape->fixed) return;
  auto shape = std::make_shared<GraphShape>(*graph->shape);
  shape->fixed = false;
  reshape(*graph, std::move(shape), call.call);
}

void GraphWatch::reshape(Graph& graph, std::shared_ptr<const GraphShape> shape, uint32_t call) {
  graph.shape = std::move(shape);
  graph.schedule.reshaped();
  tell({GraphEvent::kShaped, graph.id, call, now_ns(), graph.shape});
}

// Whatever the change is, the copies do not have it.
void GraphWatch::drop_copies(Handle exec) {
  Shared blueprint;
  Shared twin;
  const std::lock_guard<std::mutex> lock(mutex_);
  if (Graph* graph = find(exec)) {
    blueprint.swap(graph->blueprint);
    twin.swap(graph->twin);
  }
}

// A context may be about to end, and what lives in it could not be destroyed afterwards.
void GraphWatch::drop_twins() {
  const GraphGate::Stay stay(gate_, gate_.enter());
  std::vector<Shared> dropped;
  const std::lock_guard<std::mutex> lock(mutex_);
  for (auto& [exec, graph] : graphs_) {
    if (graph.twin) dropped.push_back(std::move(graph.twin));
    // Most such calls only drop a reference, and the graph's next launch may have to follow this event.
    if (graph.twin_done) graph.twin_done->abandon();
  }
  twinned_.clear();
}

// The copies go at once: they hold the graph's user objects, whose release NCCL waits for.
void GraphWatch::destroyed(const CallbackData& call) {
  decltype(graphs_)::node_type gone;
  const std::lock_guard<std::mutex> lock(mutex_);
  Handle exec = exec_params(call).exec;
  built_off_.erase(exec);
  twinned_.erase(exec);
  gone = graphs_.extract(exec);
  if (gone) tell({GraphEvent::kDestroyed, gone.mapped().id, call.call, now_ns(), nullptr});
}

}  // namespace gpuprof::cuda
