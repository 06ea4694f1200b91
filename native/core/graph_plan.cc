#include "core/graph_plan.h"

#include <algorithm>
#include <cmath>

namespace gpuprof {

GraphPlan::GraphPlan(const GraphShape& shape, Counters& counters)
    : shape_{shape.identity, {}, shape.nodes, shape.copies, shape.memsets, shape.fixed, shape.waits},
      counters_(counters) {
  const auto add = [&](NameId name, uint32_t nodes) {
    if (nodes != 0) members_[member_for(name)].nodes += nodes;
    recorded_nodes_ += nodes;
  };
  members_.push_back({Names::kUnattributed, 0});
  for (const GraphShape::Kernel& kernel : shape.kernels) add(counters_.names.intern(kernel.name), kernel.count);
  add(Names::kGraphCopies, shape_.copies);
  add(Names::kGraphMemsets, shape_.memsets);
}

void GraphPlan::bind(uint32_t device) {
  if (bound()) return;
  gpuprof_graph graph{};
  graph.identity = shape_.identity;
  graph.device = device;
  graph.nodes = shape_.nodes;
  for (size_t i = 0; i < GPUPROF_LEADING_KERNELS && i + 1 < members_.size(); i++) {
    graph.leading[i] = counters_.names.location(members_[i + 1].name);
  }
  graph_ = counters_.graph_row(graph);
  for (Member& member : members_) member.row = counters_.kernel_row(member.name, device, graph_);
}

size_t GraphPlan::member_for(NameId name) {
  const auto found = std::find_if(members_.begin(), members_.end(), [&](const Member& m) { return m.name == name; });
  if (found != members_.end()) return static_cast<size_t>(found - members_.begin());
  members_.push_back({name, 0, bound() ? counters_.kernel_row(name, row().device, graph_) : 0});
  return members_.size() - 1;
}

void GraphPlan::add_node(GraphSample& sample, NameId name, Span span) {
  const size_t member = member_for(name);
  if (sample.members.size() < members_.size()) sample.members.resize(members_.size());
  sample.records++;
  sample.members[member].calls++;
  if (span.end == 0) {
    sample.damaged = true;
    return;
  }
  sample.members[member].ns += span.length();
  sample.span = {sample.span.end == 0 ? span.start : std::min(sample.span.start, span.start),
                 std::max(sample.span.end, span.end)};
}

// Copies and memsets are not checked: the driver may run them as kernels of its own.
bool GraphPlan::saw_every_kernel(const GraphSample& sample) const {
  for (size_t i = 0; i < members_.size(); i++) {
    const bool kernel = members_[i].name != Names::kGraphCopies && members_[i].name != Names::kGraphMemsets;
    if (kernel && (i < sample.members.size() ? sample.members[i].calls : 0) < members_[i].nodes) return false;
  }
  return true;
}

bool GraphPlan::learn(const GraphSample& sample) {
  if (sample.damaged || (shape_.fixed && !saw_every_kernel(sample))) return false;
  // The first traced replay runs cold, so the second replaces it outright.
  samples_++;
  const double weight = samples_ <= 2 ? 1 : std::max(1.0 / (samples_ - 1), 0.125);
  uint64_t node_ns = 0;
  for (const GraphSample::Nodes& nodes : sample.members) node_ns += nodes.ns;

  total_weight_ = 0;
  for (size_t i = 0; i < members_.size(); i++) {
    GraphSample::Nodes seen = i < sample.members.size() ? sample.members[i] : GraphSample::Nodes{};
    if (i == 0 && shape_.waits) seen.ns = sample.span.length() - std::min(node_ns, sample.span.length());
    Member& member = members_[i];
    member.ns += (static_cast<double>(seen.ns) - member.ns) * weight;
    member.calls += (static_cast<double>(seen.calls) - member.calls) * weight;
    total_weight_ += member.ns;
    counters_.kernels[member.row].sampled_calls += seen.calls;
  }
  row().sampled_replays++;
  return true;
}

void GraphPlan::count_calls() {
  for (Member& member : members_) {
    gpuprof_kernel& kernel = counters_.kernels[member.row];
    if (shape_.fixed && member.nodes != 0) {
      kernel.timing.calls += member.nodes;
      continue;
    }
    member.calls_owed += member.calls;
    const auto whole = static_cast<uint64_t>(member.calls_owed);
    member.calls_owed -= static_cast<double>(whole);
    kernel.timing.calls += whole;
    kernel.estimated_calls += whole;
  }
}

// Rounds running totals rather than parts, so that the parts add up to `ns` exactly.
template <class Credit>
void GraphPlan::share(uint64_t ns, Credit credit) {
  if (total_weight_ <= 0) return credit(members_[0].row, ns);
  double weight = 0;
  uint64_t given = 0;
  for (const Member& member : members_) {
    weight += member.ns;
    const double exact = static_cast<double>(ns) * (weight / total_weight_);
    const uint64_t due = weight >= total_weight_ ? ns : static_cast<uint64_t>(std::llround(exact));
    if (due > given) credit(member.row, due - given);
    given = std::max(given, due);
  }
}

void GraphPlan::share_busy(Span span) {
  for_each_bucket(span, counters_.bucket_ns(), [&](uint64_t bucket, uint64_t ns) {
    share(ns, [&](Row row, uint64_t part) {
      counters_.kernels[row].timing.total_ns += part;
      counters_.add_slice(row, bucket, part);
    });
  });
}

void GraphPlan::share_overlap(uint64_t ns) {
  share(ns, [&](Row row, uint64_t part) {
    counters_.kernels[row].timing.total_ns += part;
    counters_.kernels[row].overlap_ns += part;
  });
}

}  // namespace gpuprof
