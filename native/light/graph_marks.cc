#include "light/graph_marks.h"

#include <algorithm>
#include <cstring>
#include <unordered_map>
#include <unordered_set>

#include "gpuprof/segment.h"

namespace gpuprof::light {
namespace {

// A twin takes an event for each node.
constexpr size_t kMaxNodes = 8192;
constexpr size_t kNodesAnEmptyStep = 64;

// Ranks wait for each other inside these, so a slower replay of one would be charged to all.
bool is_collective(std::string name) {
  name.erase(std::remove(name.begin(), name.end(), '_'), name.end());
  for (char& letter : name) letter = letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
  const auto words = {"nccl",    "nvshmem",  "allreduce", "allgather", "reducescatter", "alltoall",
                      "all2all", "multimem", "deepep",    "internode", "intranode",     "crossdevice"};
  return std::any_of(words.begin(), words.end(),
                     [&](const char* word) { return name.find(word) != std::string::npos; });
}

struct Link {
  Handle node;
  bool begins_early;
};

// The nodes in order, if each depends on the one before and on nothing else. Otherwise none.
std::vector<Link> chain_of(const Driver& driver, Handle graph) {
  size_t count = 0;
  size_t edges = 0;
  if (driver.cuGraphGetNodes(graph, nullptr, &count) != kSuccess || count == 0 || count > kMaxNodes ||
      driver.cuGraphGetEdges_v2(graph, nullptr, nullptr, nullptr, &edges) != kSuccess || edges != count - 1) {
    return {};
  }
  std::vector<Handle> nodes(count);
  std::vector<Handle> from(edges);
  std::vector<Handle> to(edges);
  std::vector<EdgeData> data(edges);
  if (driver.cuGraphGetNodes(graph, nodes.data(), &count) != kSuccess ||
      (edges != 0 && driver.cuGraphGetEdges_v2(graph, from.data(), to.data(), data.data(), &edges) != kSuccess)) {
    return {};
  }
  std::unordered_map<Handle, Link> next;
  for (size_t i = 0; i < edges; i++) {
    const auto& bytes = data[i].bytes;
    next[from[i]] = {to[i], std::any_of(std::begin(bytes), std::end(bytes), [](uint8_t byte) { return byte != 0; })};
  }
  const std::unordered_set<Handle> followers(to.begin(), to.end());
  const auto first = std::find_if(nodes.begin(), nodes.end(), [&](Handle node) { return followers.count(node) == 0; });
  std::vector<Link> chain;
  for (Link link{first == nodes.end() ? nullptr : *first, false}; link.node != nullptr && chain.size() < count;) {
    chain.push_back(link);
    link = next[link.node];
  }
  if (chain.size() != count) chain.clear();
  return chain;
}

}  // namespace

GraphMarks::~GraphMarks() {
  if (abandoned_) return;
  const cuda::OwnCalls own(driver_);
  for (Handle event : events_) driver_.cuEventDestroy_v2(event);
}

bool GraphMarks::add_mark(Handle graph, Handle& last) {
  Handle event = nullptr;
  if (driver_.cuEventCreate(&event, 0) != kSuccess) return false;
  events_.push_back(event);
  Handle after = last;
  return driver_.cuGraphAddEventRecordNode(&last, graph, &after, after == nullptr ? 0 : 1, event) == kSuccess;
}

bool GraphMarks::add_step(Handle node, bool begins_early) {
  Step step{cuda::kEmptyNode, "", begins_early};
  if (driver_.cuGraphNodeGetType(node, &step.type) != kSuccess) return false;
  if (cuda::KernelNodeParams params{}; step.type == cuda::kKernelNode) {
    if (driver_.cuGraphKernelNodeGetParams_v2(node, &params) != kSuccess) return false;
    const char* name = cuda::kernel_name(driver_, params.function, params.kernel);
    if (name == nullptr) return false;
    step.kernel.assign(name, strnlen(name, GPUPROF_MAX_NAME_BYTES));
  }
  steps_.push_back(std::move(step));
  return true;
}

bool GraphMarks::insert_into(Handle copy) {
  const std::vector<Link> chain = chain_of(driver_, copy);
  events_.reserve(2 * chain.size() + 1);
  Handle mark = nullptr;
  if (chain.empty() || !add_mark(copy, mark)) return false;
  for (size_t i = 0; i < chain.size(); i++) {
    Handle node = chain[i].node;
    // An event must not come between two kernels that may overlap. That edge stays, and the event hangs beside it.
    if (!chain[i].begins_early) {
      if (i != 0 && driver_.cuGraphRemoveDependencies(copy, &chain[i - 1].node, &node, 1) != kSuccess) return false;
      if (driver_.cuGraphAddDependencies(copy, &mark, &node, 1) != kSuccess) return false;
    }
    mark = node;
    if (!add_step(node, chain[i].begins_early) || !add_mark(copy, mark)) return false;
    const bool last = i + 1 == chain.size();
    if (last || (i % kNodesAnEmptyStep == kNodesAnEmptyStep - 1 && !chain[i + 1].begins_early)) {
      steps_.push_back({cuda::kEmptyNode, "", false});
      if (!add_mark(copy, mark)) return false;
    }
  }
  return true;
}

bool GraphMarks::read(std::vector<int64_t>& step_ns) const {
  step_ns.resize(steps_.size());
  for (size_t i = 0; i < steps_.size(); i++) {
    if (elapsed(driver_, events_[i], events_[i + 1], step_ns[i]) != kSuccess) return false;
  }
  return true;
}

bool EventMarking::suits(Handle graph, const cuda::GraphContents& contents) const {
  const auto& kernels = contents.shape.kernels;
  return std::none_of(kernels.begin(), kernels.end(), [](const auto& kernel) { return is_collective(kernel.name); }) &&
         !contents.has_children && !chain_of(driver_, graph).empty();
}

std::shared_ptr<void> EventMarking::mark(Handle copy) const {
  auto marks = std::make_shared<GraphMarks>(driver_);
  return marks->insert_into(copy) ? marks : nullptr;
}

}  // namespace gpuprof::light
