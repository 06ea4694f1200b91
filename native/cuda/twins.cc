#include "cuda/twins.h"

namespace gpuprof::cuda {
namespace {

// Clones take host memory, and twins GPU memory as well.
constexpr size_t kMaxClonedNodes = 262144;
constexpr size_t kMaxBuiltNodes = 8192;
// What a graph costs beside its nodes.
constexpr size_t kNodesPerGraph = 16;
constexpr size_t kLeastFreeMemory = size_t{256} << 20;

}  // namespace

bool Twins::has_memory() const {
  const OwnCalls own(vendor_);
  size_t free = 0;
  size_t total = 0;
  return vendor_.cuMemGetInfo_v2(&free, &total) == kSuccess && free >= kLeastFreeMemory;
}

Shared Twins::clone(Handle graph, size_t nodes) {
  const uint64_t began = now_ns();
  const size_t weight = nodes + kNodesPerGraph;
  if (cloned_nodes_ + weight > kMaxClonedNodes || !can_afford(began)) return nullptr;
  const OwnCalls own(vendor_);
  Handle copy = nullptr;
  const Result result = vendor_.cuGraphClone(&copy, graph);
  budget_.charge(now_ns() - began, began);
  if (result != kSuccess) return nullptr;
  return std::make_shared<Owned>(vendor_, copy, vendor_.cuGraphDestroy, &cloned_nodes_, weight);
}

bool Twins::lacks_room_for(const Owned& blueprint) const {
  return built_nodes_ != 0 && built_nodes_ + blueprint.weight() > kMaxBuiltNodes;
}

bool Twins::upload(Handle exec) const {
  Handle stream = nullptr;
  if (vendor_.cuStreamCreate(&stream, kStreamNonBlocking) != kSuccess) return false;
  const Result result = vendor_.cuGraphUpload(exec, stream);
  vendor_.cuStreamDestroy_v2(stream);
  return result == kSuccess;
}

Shared Twins::instantiate(Handle graph, uint64_t flags, size_t weight) {
  if (!kind_.hold_off()) return nullptr;
  Handle exec = nullptr;
  bool built = vendor_.cuGraphInstantiateWithFlags(&exec, graph, flags & ~kInstantiateUpload) == kSuccess;
  if (built && !upload(exec)) {
    vendor_.cuGraphExecDestroy(exec);
    built = false;
  }
  kind_.release();
  return built ? std::make_shared<Owned>(vendor_, exec, vendor_.cuGraphExecDestroy, &built_nodes_, weight) : nullptr;
}

Shared Twins::build(const Owned& blueprint, uint64_t flags, const Marking* marking) {
  const uint64_t began = now_ns();
  const OwnCalls own(vendor_);
  Shared twin;
  if (marking == nullptr) {
    twin = instantiate(blueprint.handle(), flags, blueprint.weight());
  } else if (Handle copy = nullptr; vendor_.cuGraphClone(&copy, blueprint.handle()) == kSuccess) {
    std::shared_ptr<void> marks;  // Outlives the copy, which refers to it.
    const Owned marked(vendor_, copy, vendor_.cuGraphDestroy);
    marks = marking->mark(copy);
    if (marks) twin = instantiate(copy, flags, blueprint.weight());
    if (twin) twin->attached = marks;
  }
  budget_.charge(now_ns() - began, began);
  return twin;
}

Shared Twins::mark(Handle stream) {
  const OwnCalls own(vendor_);
  Handle event = nullptr;
  if (vendor_.cuEventCreate(&event, kEventWithoutTiming) != kSuccess) return nullptr;
  auto marker = std::make_shared<Owned>(vendor_, event, vendor_.cuEventDestroy_v2);
  return vendor_.cuEventRecord(event, stream) == kSuccess ? marker : nullptr;
}

}  // namespace gpuprof::cuda
