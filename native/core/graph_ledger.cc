#include "core/graph_ledger.h"

#include <algorithm>

#include "core/timing.h"

namespace gpuprof {
namespace {

// Enough for a graph that is updated before every launch, until those launches' records are in.
constexpr size_t kMaxVersions = 16384;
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
  } else {
    samples_[event.call] = {
        {event.graph, event.call, event.time, plan_at(found->second, event.call), {}}, {}, 0, event.time};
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
    const std::deque<Version>& versions = found->second.versions;
    for (auto version = versions.rbegin(); !plan && version != versions.rend(); ++version) {
      const GraphShape& known = version->plan->shape();
      if (known.identity == event.shape->identity && known.fixed == event.shape->fixed) plan = version->plan;
    }
  }
  if (!plan) plan = new_plan(*event.shape);
  plan->set_obstacle(event.obstacle);
  std::deque<Version>& versions = graphs_[event.graph].versions;
  if (versions.size() == kMaxVersions) versions.pop_front();
  versions.push_back({event.call, event.time, std::move(plan)});
}

const std::shared_ptr<GraphPlan>& GraphLedger::plan_at(const Graph& graph, uint32_t call) {
  const auto later = std::partition_point(graph.versions.begin() + 1, graph.versions.end(),
                                          [&](const Version& version) { return at_or_after(call, version.from_call); });
  return std::prev(later)->plan;
}

const std::shared_ptr<GraphPlan>& GraphLedger::unknown_graph(uint32_t device) {
  if (!unknown_[device]) unknown_[device] = new_plan({});
  return unknown_[device];
}

// For a launch that turns out to have no nodes to wait for.
const std::shared_ptr<GraphPlan>& GraphLedger::plan_of(GraphLaunch launch) {
  samples_.erase(launch.call);
  const auto found = graphs_.find(launch.graph);
  const auto& plan = found == graphs_.end() ? unknown_graph(launch.device) : plan_at(found->second, launch.call);
  plan->bind(launch.device);
  return plan;
}

void GraphLedger::add_replay(GraphLaunch launch, Span span) {
  const std::shared_ptr<GraphPlan>& plan = plan_of(launch);
  count(plan, span);
  if (span.end != 0) plan->set_latest_ns(span.length());
  if (const auto found = graphs_.find(launch.graph); found != graphs_.end())
    found->second.last_timed_call = launch.call;
}

void GraphLedger::add_node(GraphLaunch launch, NameId name, Span span) {
  const bool original = graphs_.count(launch.graph) != 0;
  if (original) original_nodes_++;
  const auto found = samples_.find(launch.call);
  if (found == samples_.end()) {
    // A twin's replay is counted by other means. That of an original was not announced, and is lost.
    if (original) counters_.records.dropped++;
    return;
  }
  OpenSample& sample = found->second;
  GraphPlan& plan = *sample.launch.plan;
  plan.bind(launch.device);
  plan.add_node(sample.nodes, name, span);
  if (plan.is_complete(sample.nodes)) {
    close(sample);
    samples_.erase(found);
  }
}

void GraphLedger::count(const std::shared_ptr<GraphPlan>& plan, Span span) {
  if (span.end == 0) {
    plan->count_calls();
    plan->row().timing.calls++;
    return;
  }
  add_call(plan->row().timing, span.length());
  time_.add_replay(plan, span);
}

void GraphLedger::close(OpenSample& sample) {
  const std::shared_ptr<GraphPlan>& plan = sample.launch.plan;
  const Span span = sample.nodes.span;
  if (plan->learn(sample.nodes)) {
    count(plan, span);
    // Tracing slows a replay, so this serves only until one is timed whole.
    if (plan->latest_ns() == 0) plan->set_latest_ns(span.length());
    return;
  }
  // The nodes that are left would understate the replay.
  sample.launch.seen = span;
  untimed_.push_back(std::move(sample.launch));
}

void GraphLedger::settle(uint64_t now, bool last) {
  settle_samples(now, last);
  time_.merge();  // Untimed replays are placed in the gaps between the timed ones.
  untimed_.erase(std::remove_if(untimed_.begin(), untimed_.end(),
                                [&](const Switched& launch) { return settle_untimed(launch, now, last); }),
                 untimed_.end());
  forget_graphs(now);
  for (auto& entry : graphs_) {
    // Call ids wrap around, so an old version must not be compared with for ever.
    std::deque<Version>& versions = entry.second.versions;
    while (versions.size() > 1 && versions[1].since + kLongestDelay < now) versions.pop_front();
  }
}

void GraphLedger::settle_samples(uint64_t now, bool last) {
  for (auto it = samples_.begin(); it != samples_.end();) {
    OpenSample& sample = it->second;
    if (sample.nodes.nodes.size() != sample.records_when_checked) {
      sample.records_when_checked = sample.nodes.nodes.size();
      sample.quiet_since = now;
    }
    const bool began = !sample.nodes.nodes.empty();
    if (!last && now < sample.quiet_since + (began ? kQuiet : kLongestDelay)) {
      ++it;
      continue;
    }
    if (began) {
      close(sample);
    } else {
      counters_.records.dropped++;
    }
    it = samples_.erase(it);
  }
}

// An untimed replay is given the length of the latest timed one of the same kernels, once it has surely run.
bool GraphLedger::settle_untimed(const Switched& launch, uint64_t now, bool last) {
  const auto found = graphs_.find(launch.graph);
  const std::optional<uint32_t> timed = found == graphs_.end() ? std::nullopt : found->second.last_timed_call;
  const uint64_t length = launch.plan->latest_ns();
  const bool followed = length != 0 && timed && at_or_after(*timed, launch.call);
  if (!last && !followed && now < launch.launched + kQuiet + length) return false;
  if (!launch.plan->bound()) {
    if (!last && now < launch.launched + kLongestDelay) return false;
    counters_.records.dropped++;
    return true;
  }
  Span span = launch.seen;
  if (length != 0) {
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
