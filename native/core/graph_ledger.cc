#include "core/graph_ledger.h"

#include <algorithm>

#include "core/timing.h"

namespace gpuprof {
namespace {

constexpr size_t kMaxVersions = 1024;
constexpr size_t kMaxOpenLaunches = 16384;
// How long after the last sign of a launch its records are taken to be all in.
constexpr uint64_t kQuiet = kSecond;
// How long a launch may lie queued, or its records undelivered.
constexpr uint64_t kLongestDelay = 30 * kSecond;

bool at_or_after(uint32_t call, uint32_t other) { return static_cast<int32_t>(call - other) >= 0; }

}  // namespace

void GraphLedger::apply(const GraphEvent& event) {
  if (event.kind == GraphEvent::kShaped) return reshape(event);
  const auto found = graphs_.find(event.graph);
  if (event.kind == GraphEvent::kDestroyed) {
    if (found == graphs_.end()) return;
    found->second.destroyed = event.time;
    destroyed_.push_back(event.graph);
  } else if (found == graphs_.end() || samples_.size() + untimed_.size() >= kMaxOpenLaunches) {
    counters_.records.dropped++;
  } else if (event.kind == GraphEvent::kSampled) {
    found->second.last_sampled_call = event.call;
    samples_[event.call] = {plan_at(found->second, event.call), {}, 0, event.time};
  } else {
    untimed_.push_back({event.graph, event.call, event.time, plan_at(found->second, event.call)});
  }
}

void GraphLedger::reshape(const GraphEvent& event) {
  if (graphs_.count(event.graph) == 0) {
    forget_graphs(event.time);
    if (graphs_.size() >= kMaxGraphs) return;
  }
  const auto found = graphs_.find(event.graph);
  std::shared_ptr<GraphPlan> plan;
  if (found != graphs_.end()) {
    // A graph that is updated back and forth keeps what was learnt of each form.
    for (const Version& version : found->second.versions) {
      const GraphShape& known = version.plan->shape();
      if (known.identity == event.shape->identity && known.fixed == event.shape->fixed) plan = version.plan;
    }
  }
  if (!plan) plan = std::make_shared<GraphPlan>(event.shape, counters_);
  std::vector<Version>& versions = graphs_[event.graph].versions;
  if (versions.size() == kMaxVersions) versions.erase(versions.begin());
  versions.push_back({event.call, event.time, std::move(plan)});
}

const std::shared_ptr<GraphPlan>& GraphLedger::plan_at(const Graph& graph, uint32_t call) {
  for (size_t i = graph.versions.size() - 1; i > 0; i--) {
    if (at_or_after(call, graph.versions[i].from_call)) return graph.versions[i].plan;
  }
  return graph.versions[0].plan;
}

const std::shared_ptr<GraphPlan>& GraphLedger::unknown_graph(uint32_t device) {
  if (!unknown_[device]) unknown_[device] = std::make_shared<GraphPlan>(std::make_shared<GraphShape>(), counters_);
  return unknown_[device];
}

void GraphLedger::add_replay(GraphLaunch launch, Span span) {
  samples_.erase(launch.call);  // It was to be sampled, but tracing was switched back first.
  const auto found = graphs_.find(launch.graph);
  const auto& plan = found == graphs_.end() ? unknown_graph(launch.device) : plan_at(found->second, launch.call);
  plan->bind(launch.device);
  count(plan, span);
  if (found != graphs_.end() && span.end != 0) {
    found->second.last_timed = span;
    found->second.last_timed_call = launch.call;
  }
}

void GraphLedger::add_node(GraphLaunch launch, NameId name, Span span) {
  if (launch.call == 0) {
    const auto graph = graphs_.find(launch.graph);
    if (graph == graphs_.end()) return;
    launch.call = graph->second.last_sampled_call;
  }
  const auto found = samples_.find(launch.call);
  if (found == samples_.end()) return;  // Its replay is counted by other means.
  OpenSample& sample = found->second;
  sample.plan->bind(launch.device);
  sample.plan->add_node(sample.nodes, name, span);
  if (sample.plan->is_complete(sample.nodes)) {
    close(sample);
    samples_.erase(found);
  }
}

void GraphLedger::count(const std::shared_ptr<GraphPlan>& plan, Span span) {
  plan->count_calls();
  if (span.end == 0) {
    plan->row().timing.calls++;
    return;
  }
  add_call(plan->row().timing, span.length());
  time_.add_replay(plan, span);
}

void GraphLedger::close(const OpenSample& sample) {
  sample.plan->learn(sample.nodes);
  count(sample.plan, sample.nodes.span);
}

void GraphLedger::settle(uint64_t now, bool last) {
  settle_samples(now, last);
  time_.merge();  // Untimed replays are placed in the gaps between the timed ones.
  untimed_.erase(std::remove_if(untimed_.begin(), untimed_.end(),
                                [&](const Untimed& launch) { return settle_untimed(launch, now, last); }),
                 untimed_.end());
  forget_graphs(now);
  for (auto& entry : graphs_) {
    // Call ids wrap around, so an old version must not be compared with for ever.
    std::vector<Version>& versions = entry.second.versions;
    while (versions.size() > 1 && versions[1].since + kLongestDelay < now) versions.erase(versions.begin());
  }
}

void GraphLedger::settle_samples(uint64_t now, bool last) {
  for (auto it = samples_.begin(); it != samples_.end();) {
    OpenSample& sample = it->second;
    if (sample.nodes.records != sample.records_when_checked) {
      sample.records_when_checked = sample.nodes.records;
      sample.quiet_since = now;
    }
    const bool began = sample.nodes.records != 0;
    if (!last && now < sample.quiet_since + (began ? kQuiet : kLongestDelay)) {
      ++it;
      continue;
    }
    if (began) close(sample);
    it = samples_.erase(it);
  }
}

// An untimed replay is given the length of the graph's latest timed one, once it has surely run.
bool GraphLedger::settle_untimed(const Untimed& launch, uint64_t now, bool last) {
  const auto found = graphs_.find(launch.graph);
  const Span neighbour = found == graphs_.end() ? Span{} : found->second.last_timed;
  const bool followed = neighbour.end != 0 && at_or_after(found->second.last_timed_call, launch.call);
  if (!last && !followed && now < launch.launched + kQuiet + neighbour.length()) return false;
  if (!launch.plan->bound()) {
    if (!last && now < launch.launched + kLongestDelay) return false;
    counters_.records.dropped++;
    return true;
  }
  Span span;
  if (neighbour.end != 0) {
    const uint64_t length = neighbour.length();
    const uint64_t gap = time_.first_gap(launch.plan->row().device, launch.launched, length - length / 4);
    span.start = std::min(gap, now - length);
    span.end = span.start + length;
  }
  launch.plan->row().untimed_replays++;
  count(launch.plan, span);
  time_.merge();
  return true;
}

void GraphLedger::forget_graphs(uint64_t now) {
  for (; !destroyed_.empty(); destroyed_.pop_front()) {
    const auto oldest = graphs_.find(destroyed_.front());
    if (oldest == graphs_.end()) continue;
    if (graphs_.size() < kMaxGraphs && now < oldest->second.destroyed + kLongestDelay) return;
    graphs_.erase(oldest);
  }
}

}  // namespace gpuprof
