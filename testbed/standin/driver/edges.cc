// The edges of a graph, and the event nodes that the profiler puts into a clone.
#include <deque>
#include <map>

#include "standin/driver/entries.h"
#include "standin/driver/internal.h"
#include "standin/gpus.h"

namespace standin::driver {
namespace {

// What has been done to a clone. Its nodes stay where they are, since their addresses are their handles.
struct Edits {
  std::deque<Mark> marks;
  std::map<const void*, size_t> nodes_before;  // Of each mark.
  std::map<size_t, bool> joined;               // Whether a node whose edge was touched waits for its forerunner.
};

std::mutex editing;
std::map<const Graph*, Edits>& edits() {
  static auto& all = *new std::map<const Graph*, Edits>;
  return all;
}

// Only a clone is the profiler's to change.
Edits& edits_of(const Graph* graph) {
  require_alive(graph);
  return edits()[graph];
}

size_t index_of(const Graph& graph, const void* node) {
  const size_t index = (to_word(node) - to_word(graph.data())) / sizeof(Node);
  if (index >= graph.size()) crash("a node was named that is not in the graph");
  return index;
}

}  // namespace

std::vector<Mark> marks_of(const Graph* graph) {
  const std::lock_guard<std::mutex> lock(editing);
  const Edits& made = edits_of(graph);
  for (const auto& [node, joined] : made.joined) {
    if (!joined) crash("a twin lacks an edge of its graph");
  }
  return {made.marks.begin(), made.marks.end()};
}

void forget_edits(const Graph* graph) {
  const std::lock_guard<std::mutex> lock(editing);
  edits().erase(graph);
}

STANDIN_EXPORT Result cuGraphGetEdges_v2(Graph* graph, Node** from, Node** to, EdgeData* data, size_t* count) {
  size_t found = 0;
  for (size_t i = 1; i < graph->size(); i++) {
    const Edge edge = (*graph)[i].work.edge;
    if (edge == Edge::kNone) continue;
    if (from != nullptr && found < *count) {
      from[found] = &(*graph)[i - 1];
      to[found] = &(*graph)[i];
      data[found] = {{static_cast<uint8_t>(edge == Edge::kEarly ? 1 : 0)}};
    }
    found++;
  }
  *count = found;
  return kSuccess;
}

STANDIN_EXPORT Result cuGraphAddEventRecordNode(Handle* node, Graph* graph, const Handle* after, size_t count,
                                                Event* event) {
  require_alive(event);
  const std::lock_guard<std::mutex> lock(editing);
  Edits& made = edits_of(graph);
  size_t nodes_before = 0;
  if (count != 0) {
    const auto mark = made.nodes_before.find(*after);
    nodes_before = mark != made.nodes_before.end() ? mark->second : index_of(*graph, *after) + 1;
  }
  *node = &made.marks.emplace_back(Mark{nodes_before, event});
  made.nodes_before[*node] = nodes_before;
  return kSuccess;
}

STANDIN_EXPORT Result cuGraphRemoveDependencies(Graph* graph, const Handle* from, const Handle* to, size_t /*count*/) {
  const std::lock_guard<std::mutex> lock(editing);
  const size_t node = index_of(*graph, *to);
  if (index_of(*graph, *from) + 1 != node || (*graph)[node].work.edge != Edge::kWhole) return kInvalidValue;
  edits_of(graph).joined[node] = false;
  return kSuccess;
}

STANDIN_EXPORT Result cuGraphAddDependencies(Graph* graph, const Handle* from, const Handle* to, size_t /*count*/) {
  const std::lock_guard<std::mutex> lock(editing);
  Edits& made = edits_of(graph);
  const size_t node = index_of(*graph, *to);
  const auto mark = made.nodes_before.find(*from);
  if (mark == made.nodes_before.end() || mark->second != node ||
      (node != 0 && (*graph)[node].work.edge != Edge::kWhole)) {
    crash("a twin orders its nodes otherwise than its graph");
  }
  made.joined[node] = true;
  return kSuccess;
}

}  // namespace standin::driver
