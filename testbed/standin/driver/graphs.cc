// Building, launching and reading graphs.
#include <utility>

#include "standin/driver/internal.h"
#include "standin/gpus.h"

namespace standin::driver {
namespace {

// Long enough for a switch on another thread to fall inside it.
constexpr uint64_t kInstantiationTime = 50 * kMicrosecond;

std::atomic<uint32_t> graph_ids{0};

// Lays the nodes end to end from `time`, and returns when the last one ends.
uint64_t place(const Graph& graph, uint64_t time, bool conditional, std::vector<Placed>& placed) {
  for (const Node& node : graph) {
    if (!node.enabled) continue;
    const Work& work = node.work;
    if (work.type == cuda::kChildGraphNode || work.type == cuda::kConditionalNode) {
      for (uint64_t round = 0; round < node.rounds; round++) {
        time = place(node.body, time, conditional || work.type == cuda::kConditionalNode, placed);
      }
    } else {
      placed.push_back({&work, {time + work.gap, time + work.gap + work.ns}, conditional});
      time = placed.back().span.end;
    }
  }
  return time;
}

cuda::KernelNodeParams params_of(const Work& kernel) {
  cuda::KernelNodeParams params{};
  params.function = const_cast<char*>(kernel.name);
  return params;
}

}  // namespace

Exec* instantiate(Graph graph) {
  auto* exec = new Exec{++graph_ids, graph, std::move(graph)};
  cuda::Handle handle = nullptr;
  cuda::InstantiateParams params{&handle, &exec->source, {0}};
  const ApiCall call(id_cuGraphInstantiateWithFlags, &params);
  Tool* cupti = tool();
  if (cupti != nullptr) cupti->begin_instantiation(*exec);
  sleep_until(now() + kInstantiationTime);
  if (cupti != nullptr) cupti->end_instantiation();
  handle = exec;
  return exec;
}

void launch(Exec& original, Stream& stream) {
  cuda::ExecParams params{&original, &stream, nullptr};
  const ApiCall call(id_cuGraphLaunch, &params);
  Exec& exec = *static_cast<Exec*>(params.exec);
  std::vector<Placed> placed;
  Span span{next_start(stream, 0), 0};
  span.end = place(exec.nodes, span.start, false, placed);
  if (Tool* cupti = tool()) span.end = cupti->on_replay(exec, {stream.device, call.number(), exec.id}, span, placed);
  occupy(stream, span.end);

  Totals ran{0, 1};
  for (const Placed& node : placed) ran.kernels += node.work->type == cuda::kKernelNode ? 1 : 0;
  count(ran);
}

void update(Exec& exec, Graph graph) {
  cuda::ExecParams params{&exec, &graph, nullptr};
  const ApiCall call(id_cuGraphExecUpdate_v2, &params);
  Graph updated = graph;
  for (size_t i = 0; i < updated.size() && i < exec.nodes.size(); i++) updated[i].enabled = exec.nodes[i].enabled;
  exec.nodes = std::move(updated);
}

void set_kernel(Exec& exec, size_t node, const Work& kernel) {
  const cuda::KernelNodeParams details = params_of(kernel);
  cuda::ExecParams params{&exec, &exec.source[node], &details};
  const ApiCall call(id_cuGraphExecKernelNodeSetParams_v2, &params);
  exec.nodes[node].work = kernel;
}

void disable(Exec& exec, size_t node) {
  cuda::ExecParams params{&exec, &exec.source[node], nullptr};
  const ApiCall call(id_cuGraphNodeSetEnabled, &params);
  exec.nodes[node].enabled = false;
}

void destroy(Exec* exec) {
  cuda::ExecParams params{exec, nullptr, nullptr};
  const ApiCall call(id_cuGraphExecDestroy, &params);
  delete exec;
}

STANDIN_EXPORT cuda::Result cuGraphClone(Graph** copy, const Graph* graph) {
  *copy = new Graph(*graph);
  return cuda::kSuccess;
}

STANDIN_EXPORT cuda::Result cuGraphDestroy(Graph* graph) {
  delete graph;
  return cuda::kSuccess;
}

STANDIN_EXPORT cuda::Result cuGraphInstantiateWithFlags(Exec** exec, const Graph* graph, uint64_t /*flags*/) {
  *exec = instantiate(*graph);
  return cuda::kSuccess;
}

STANDIN_EXPORT cuda::Result cuGraphUpload(Exec* exec, Stream* stream) {
  cuda::ExecParams params{exec, stream, nullptr};
  const ApiCall call(id_cuGraphUpload, &params);
  return cuda::kSuccess;
}

STANDIN_EXPORT cuda::Result cuGraphExecDestroy(Exec* exec) {
  destroy(exec);
  return cuda::kSuccess;
}

STANDIN_EXPORT cuda::Result cuGraphGetNodes(Graph* graph, Node** nodes, size_t* count) {
  if (nodes == nullptr || *count > graph->size()) *count = graph->size();
  for (size_t i = 0; nodes != nullptr && i < *count; i++) nodes[i] = &(*graph)[i];
  return cuda::kSuccess;
}

STANDIN_EXPORT cuda::Result cuGraphNodeGetType(const Node* node, cuda::NodeType* type) {
  *type = node->work.type;
  return cuda::kSuccess;
}

STANDIN_EXPORT cuda::Result cuGraphKernelNodeGetParams_v2(const Node* node, cuda::KernelNodeParams* params) {
  if (node->work.type != cuda::kKernelNode) return kInvalidValue;
  *params = params_of(node->work);
  return cuda::kSuccess;
}

STANDIN_EXPORT cuda::Result cuGraphChildGraphNodeGetGraph(Node* node, Graph** graph) {
  if (node->work.type != cuda::kChildGraphNode) return kInvalidValue;
  *graph = &node->body;
  return cuda::kSuccess;
}

STANDIN_EXPORT cuda::Result cuFuncGetName(const char** name, const char* function) {
  *name = function;
  return cuda::kSuccess;
}

// Every handle here is a function's.
STANDIN_EXPORT cuda::Result cuKernelGetName(const char** /*name*/, cuda::Handle /*kernel*/) { return kInvalidValue; }

}  // namespace standin::driver
