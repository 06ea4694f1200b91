#include <unistd.h>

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

bool sets_kernel(Call meaning, const CallbackData& call) {
  const auto* params = static_cast<const NodeParams*>(exec_params(call).details);
  return meaning == Call::kSetKernelV1 || meaning == Call::kSetKernel ||
         (meaning == Call::kSetNode && params != nullptr && params->type == kKernelNode);
}

gpuprof_obstacle obstacle_of(const GraphContents& contents, uint64_t flags, double sampled_share) {
  if (contents.obstacle != GPUPROF_OBSTACLE_NONE) return contents.obstacle;
  // The device launches such a graph without us.
  if ((flags & kInstantiateForDeviceLaunch) != 0) return GPUPROF_OBSTACLE_DEVICE_LAUNCH;
  return sampled_share > 0 ? GPUPROF_OBSTACLE_NONE : GPUPROF_OBSTACLE_SAMPLING_OFF;
}

// With CUPTI, a graph that is updated before every launch is cloned when a sample is due, and otherwise this often.
constexpr uint64_t kClonesApart = kSecond;

// The build may be blocked on work that the waiting thread has yet to submit.
template <class Done>
void wait_for_build(Done done) {
  for (int waited = 0; !done() && waited < 10000; waited++) usleep(200);
}

}  // namespace

void GraphWatch::set_tracing(Tracing tracing) {
  tracing_ = tracing;
  kind_.set_absent(tracing.marking != nullptr);
  // A caller that chooses the samples keeps to its share by itself, and needs room for its first ones.
  twins_.set_time_share(tracing.sampled_share * (tracing.marking == nullptr ? 0.5 : 5));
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
    end_epoch();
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
  if (tracing_.marking == nullptr && !events_.push(std::move(event))) lost_++;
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
  if (instantiates(meaning) || meaning == Call::kUpload) return;
  if (meaning == Call::kDestroy) {
    destroyed(call);  // At entry, because afterwards another thread's new graph may get the same handle.
  } else if (Shared blueprint = drop_copies(exec_params(call).exec, GPUPROF_OBSTACLE_ARGUMENTS_SET);
             tracing_.marking != nullptr && sets_kernel(meaning, call)) {
    build.blueprint = std::move(blueprint);
  }
  await_build(exec_params(call).exec);
}

void GraphWatch::end_build(Call meaning, const CallbackData& call, InProgress& build) {
  {
    const GraphGate::Stay stay(gate_, build.pass);
    Shared blueprint = std::move(build.blueprint);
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
    if (blueprint) set_in_blueprint(meaning, call, std::move(blueprint));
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
  const bool with_cupti = tracing_.marking == nullptr;
  if (!contents || (with_cupti && vendor_.cuptiGetGraphExecId(*params.exec, &graph.id) != kSuccess)) return;
  graph.context = call.context;
  graph.flags = flags;
  graph.built = contents;
  graph.obstacle = obstacle_of(*contents, flags, tracing_.sampled_share);
  if (graph.obstacle == GPUPROF_OBSTACLE_NONE) {
    if (with_cupti) graph.schedule = SampleSchedule(tracing_.sampled_share);
    graph.blueprint = twins_.clone(params.graph, contents->shape.nodes);
    if (!graph.blueprint) graph.obstacle = GPUPROF_OBSTACLE_LIMIT;
  }
  const std::lock_guard<std::mutex> lock(mutex_);
  reshape(graphs_.emplace(*params.exec, std::move(graph)).first->second, shape_of(contents), call.call);
}

void GraphWatch::updated(const CallbackData& call, const std::shared_ptr<const GraphContents>& contents) {
  if (!contents) return;
  const uint64_t now = now_ns();
  const Marking* marking = tracing_.marking;
  const bool wanted = marking != nullptr && marking->wants_sample(call.context, contents->shape);
  {
    const std::lock_guard<std::mutex> lock(mutex_);
    Graph* graph = find(exec_params(call).exec);
    // A node that was disabled stays so through an update.
    if (graph == nullptr || !graph->shape->fixed) return;
    const bool other_kernels = graph->shape->family != contents->shape.family;
    graph->obstacle = obstacle_of(*contents, graph->flags, tracing_.sampled_share);
    if (graph->shape->identity != contents->shape.identity) reshape(*graph, shape_of(contents), call.call);
    if (graph->obstacle != GPUPROF_OBSTACLE_NONE) return;
    graph->obstacle = GPUPROF_OBSTACLE_LIMIT;
    const bool worth_it = marking != nullptr
                              ? wanted || following_.can_afford(now)
                              : other_kernels || graph->schedule.due(now) || now >= graph->cloned_at + kClonesApart;
    if (!worth_it) return;
    graph->cloned_at = now;
  }
  Shared blueprint = twins_.clone(exec_params(call).target, contents->shape.nodes);
  keep_blueprint(exec_params(call).exec, std::move(blueprint), wanted ? 0 : now);
}

void GraphWatch::set_in_blueprint(Call meaning, const CallbackData& call, Shared blueprint) {
  const uint64_t now = now_ns();
  const std::shared_ptr<const GraphShape> shape = look_up(exec_params(call).exec).shape;
  if (!shape || !shape->fixed) return;
  const bool wanted = twins_.can_afford(now) && tracing_.marking->wants_sample(call.context, *shape);
  if ((wanted || following_.can_afford(now)) &&
      tracing_.marking->set_kernel(blueprint->handle(), meaning, exec_params(call))) {
    keep_blueprint(exec_params(call).exec, std::move(blueprint), wanted ? 0 : now);
  }
}

void GraphWatch::keep_blueprint(Handle exec, Shared blueprint, uint64_t charged_from) {
  if (charged_from != 0) following_.charge(now_ns() - charged_from, charged_from);
  const std::lock_guard<std::mutex> lock(mutex_);
  Graph* graph = find(exec);
  if (graph == nullptr || !blueprint) return;
  graph->blueprint.swap(blueprint);
  graph->obstacle = GPUPROF_OBSTACLE_NONE;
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
    if (name != nullptr && graph->shape->family == built.shape.family && found != built.kernel_nodes.end() &&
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
  graph->obstacle = GPUPROF_OBSTACLE_CHANGING;
  reshape(*graph, std::move(shape), call.call);
}

void GraphWatch::reshape(Graph& graph, std::shared_ptr<const GraphShape> shape, uint32_t call) {
  // With other grids alone, it can borrow the samples that it has.
  if (!graph.shape || graph.shape->family != shape->family) graph.schedule.reshaped();
  graph.shape = std::move(shape);
  tell({GraphEvent::kShaped, graph.id, call, now_ns(), graph.shape, graph.obstacle});
}

// Whatever the change is, the copies do not have it.
Shared GraphWatch::drop_copies(Handle exec, gpuprof_obstacle why) {
  Shared twin;
  const std::lock_guard<std::mutex> lock(mutex_);
  Graph* graph = find(exec);
  if (graph == nullptr) return nullptr;
  if (std::exchange(graph->unannounced, false)) tracing_.marking->recall_launches(exec);
  if (graph->blueprint) graph->obstacle = why;
  graph->changed = true;
  twin.swap(graph->twin);
  return std::move(graph->blueprint);
}

// Once its graph has changed, the workload may destroy what a twin in the making refers to.
void GraphWatch::await_build(Handle exec) {
  wait_for_build([&] { return exec == nullptr || being_built_ != exec; });
}

void GraphWatch::end_epoch() {
  epoch_++;
  wait_for_build([&] { return std::unique_lock<std::mutex>(building_, std::try_to_lock).owns_lock(); });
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
  if (gone && gone.mapped().unannounced) tracing_.marking->recall_launches(exec);
  if (gone) tell({GraphEvent::kDestroyed, gone.mapped().id, call.call, now_ns(), nullptr});
}

}  // namespace gpuprof::cuda
