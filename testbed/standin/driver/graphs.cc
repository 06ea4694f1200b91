// Building, changing and launching graphs.
#include <algorithm>
#include <utility>

#include "standin/driver/internal.h"
#include "standin/gpus.h"

namespace standin::driver {
namespace {

// Long enough for another thread's call to fall inside it.
constexpr uint64_t kBuildTime = 50 * kMicrosecond;

std::atomic<uint32_t> graph_ids{0};
thread_local const std::function<void()>* interlude = nullptr;

template <class Test>
bool any_work(const Graph& graph, Test test) {
  return std::any_of(graph.begin(), graph.end(),
                     [&](const Node& node) { return test(node.work) || any_work(node.body, test); });
}

bool has_node(const Graph& graph, cuda::NodeType type) {
  return any_work(graph, [type](const Work& work) { return work.type == type; });
}

// The part of a graph call that lies between its two callbacks.
class GraphCall {
 public:
  explicit GraphCall(const Graph& built = {}) {
    if (cupti_ != nullptr) cupti_->begin_graph_call(has_node(built, cuda::kConditionalNode));
  }
  ~GraphCall() {
    if (cupti_ != nullptr) cupti_->end_graph_call();
  }
  GraphCall(const GraphCall&) = delete;
  GraphCall& operator=(const GraphCall&) = delete;

 private:
  Tool* const cupti_ = tool();
};

void play_interlude() {
  if (const auto* action = std::exchange(interlude, nullptr)) (*action)();
}

uint64_t run(const Graph& graph, uint64_t time, bool conditional, std::vector<Placed>& placed);

void fire(Event* event, uint64_t time) {
  require_alive(event);
  event->at = time;
}

// Lays a node's work out from `time`, and returns when it ends.
uint64_t place(const Node& node, uint64_t time, bool conditional, std::vector<Placed>& placed) {
  const Work& work = node.work;
  if (!node.enabled) return time;
  if (work.type != cuda::kChildGraphNode && work.type != cuda::kConditionalNode) {
    const uint64_t start = time + work.gap + (node.mark != nullptr ? kMarkCost : 0);
    time = start + draw_length(work, start);
    placed.push_back({&work, {start, time}, conditional});
    if (node.mark != nullptr) fire(node.mark, time);
    return time;
  }
  for (uint64_t round = 0; round < node.rounds; round++) {
    time = run(node.body, time, conditional || work.type == cuda::kConditionalNode, placed);
  }
  // A child graph ends only when its last event has fired.
  return time + (!node.body.empty() && node.body.back().mark != nullptr ? 2 * kEventCost : 0);
}

uint64_t run(const Graph& graph, uint64_t time, bool conditional, std::vector<Placed>& placed) {
  if (!graph.empty() && graph[0].start_mark != nullptr) {
    fire(graph[0].start_mark, time);
    time += 2 * kEventCost;
  }
  uint64_t end = time;
  for (const Node& node : graph) {
    if (node.work.edge != Edge::kBeside) time = end;
    end = std::max(end, place(node, time, conditional, placed));
  }
  return end;
}

void note_origins(Graph& clone, const Graph& graph) {
  for (size_t i = 0; i < clone.size(); i++) {
    clone[i].origin = &graph[i];
    note_origins(clone[i].body, graph[i].body);
  }
}

void build(Exec* exec, Kind kind) {
  const Graph& graph = exec->source;
  exec->id = ++graph_ids;
  born(exec, kind, graph.size());
  cuda::Handle handle = nullptr;
  cuda::InstantiateParams params{&handle, &exec->source, {0}};
  const ApiCall call(id_cuGraphInstantiateWithFlags, &params);
  const GraphCall inside(graph);
  Tool* cupti = tool();
  if (cupti != nullptr) cupti->begin_instantiation(*exec);
  play_interlude();
  sleep_until(now() + kBuildTime);
  if (cupti != nullptr) cupti->end_instantiation();
  handle = exec;
}

void require_same_effect(const Exec& original, const Exec& twin) {
  require_alive(&twin);
  if (any_work(original.nodes, [](const Work& work) { return work.updatable; })) {
    crash("a twin was launched for a graph that the device can change");
  }
  if (twin.nodes != original.nodes) crash("a twin was launched that differs from its graph");
}

// The driver orders the launches of one instance. The workload counts on that, whichever instance runs.
Span take_turn(Exec& original, Exec& launched, uint64_t earliest, std::vector<Placed>& placed) {
  const std::lock_guard<std::mutex> lock(original.launching);
  const uint64_t start = std::max(earliest, launched.free_at);
  if (start < original.replays_end) crash("two replays of a graph overlap, since one is of its twin");
  original.replays_end = launched.free_at = run(launched.nodes, start, false, placed);
  return {start, launched.free_at};
}

// A call that changes `exec`, or ends it.
template <class Change>
void change(cuda::CallbackId id, cuda::ExecParams params, Change apply, const Graph& built = {}) {
  require_alive(params.exec);
  const ApiCall call(id, &params);
  const GraphCall inside(built);
  apply();
}

cuda::CallbackId call_that_sets(cuda::NodeType type) {
  if (type == cuda::kKernelNode) return id_cuGraphExecKernelNodeSetParams_v2;
  if (type == cuda::kCopyNode) return id_cuGraphExecMemcpyNodeSetParams;
  if (type == cuda::kMemsetNode) return id_cuGraphExecMemsetNodeSetParams;
  return type == cuda::kHostNode ? id_cuGraphExecHostNodeSetParams : id_cuGraphExecChildGraphNodeSetParams;
}

}  // namespace

void set_interlude(const std::function<void()>* action) { interlude = action; }

void instantiate(Exec& exec) { build(&exec, Kind::kExec); }

cuda::Result launch(Exec& original, Exec* given, Stream& stream) {
  require_alive(&original);
  cuda::ExecParams params{given, &stream, nullptr};
  ApiCall call(id_cuGraphLaunch, &params);
  const GraphCall inside;
  play_interlude();
  Exec& exec = fault() == Fault::kIgnoresTwins ? original : *static_cast<Exec*>(params.exec);
  const bool twin = &exec != &original;
  if (twin) require_same_effect(original, exec);
  if (twin && fault() == Fault::kRefusesTwins) {
    call.fail(kOutOfMemory);
    return kOutOfMemory;
  }
  std::vector<Placed> placed;
  const Span span = take_turn(original, exec, next_start(stream, 0), placed);
  if (Tool* cupti = tool()) cupti->on_replay(exec, {stream.device, call.number(), exec.id}, span, placed);
  occupy(stream, span.end);

  Totals ran{0, 1, twin ? 1U : 0U};
  for (const Placed& node : placed) ran.kernels += node.work->type == cuda::kKernelNode ? 1 : 0;
  count(ran);
  return cuda::kSuccess;
}

void update(Exec& exec, Graph graph) {
  const auto apply = [&] {
    Graph updated = graph;
    for (size_t i = 0; i < updated.size() && i < exec.nodes.size(); i++) updated[i].enabled = exec.nodes[i].enabled;
    exec.nodes = std::move(updated);
    sleep_until(now() + kBuildTime);
  };
  change(id_cuGraphExecUpdate_v2, {&exec, &graph, nullptr}, apply, graph);
}

void set_node(Exec& exec, size_t node, const Node& to, bool generic) {
  const cuda::NodeParams details{to.work.type, {}, params_of(to.work)};
  const cuda::ExecParams params{&exec, &exec.source[node],
                                generic ? &details : static_cast<const void*>(&details.kernel)};
  change(generic ? id_cuGraphExecNodeSetParams : call_that_sets(to.work.type), params, [&] {
    exec.nodes[node].work = to.work;
    exec.nodes[node].body = to.body;
  });
}

void set_enabled(Exec& exec, size_t node, bool enabled) {
  change(id_cuGraphNodeSetEnabled, {&exec, &exec.source[node], nullptr}, [&] { exec.nodes[node].enabled = enabled; });
}

void destroy(Exec* exec) {
  change(id_cuGraphExecDestroy, {exec, nullptr, nullptr}, [&] {
    died(exec);
    delete exec;
  });
}

STANDIN_EXPORT cuda::Result cuGraphClone(Graph** copy, const Graph* graph) {
  const GraphCall inside;
  if (has_node(*graph, cuda::kConditionalNode) || has_node(*graph, cuda::kAllocNode)) {
    crash("a graph with a conditional or allocating node was cloned");
  }
  if (fault() == Fault::kRefusesClones) return kOutOfMemory;
  *copy = new Graph(*graph);
  note_origins(**copy, *graph);
  born(*copy, Kind::kClone, graph->size());
  return cuda::kSuccess;
}

STANDIN_EXPORT cuda::Result cuGraphDestroy(Graph* graph) {
  const GraphCall inside;
  died(graph);
  delete graph;
  return cuda::kSuccess;
}

cuda::Result build_twin(Exec** exec, const Graph* graph) {
  require_relaxed();
  require_alive(graph);
  if (tool() == nullptr && drives_several_gpus())
    crash("a thread that drives several GPUs was held up to build a twin");
  if (fault() == Fault::kRefusesBuilds) return kOutOfMemory;
  *exec = new Exec{0, *graph, *graph};
  build(*exec, Kind::kTwin);
  return cuda::kSuccess;
}

cuda::Result upload(Exec* exec, Stream* stream) {
  change(id_cuGraphUpload, {exec, stream, nullptr}, [&] { require_alive(stream); });
  return fault() == Fault::kRefusesUploads ? kOutOfMemory : cuda::kSuccess;
}

}  // namespace standin::driver
