// Commands that build, change and launch graphs.
#include <utility>

#include "standin/load/script.h"

namespace standin::load {
namespace {

Exec& graph_named(Thread& thread, const std::string& name) {
  const auto found = thread.graphs.find(name);
  if (found == thread.graphs.end()) throw Mistake("there is no graph " + name);
  return *found->second;
}

Exec& graph_with_node(Thread& thread, const std::string& name, size_t node) {
  Exec& exec = graph_named(thread, name);
  if (node >= exec.nodes.size() || node >= exec.source.size()) throw Mistake(name + " has no such node");
  return exec;
}

Action capture_graph(Words& words, const Block& block) {
  return on_gpu([name = words.word(), body = block()](Thread& thread) {
    if (thread.graphs.count(name) != 0) throw Mistake("there is already a graph " + name);
    thread.graphs[name] = driver::instantiate(capture(thread, body));
  });
}

Action nested(cuda::NodeType type, uint64_t rounds, Action body) {
  return on_gpu([type, rounds, body = std::move(body)](Thread& thread) {
    Graph* outer = thread.stream().capture;
    if (outer == nullptr) throw Mistake("`child` and `conditional` belong in a capture");
    outer->push_back({{type}, capture(thread, body), rounds});
  });
}

Action child(Words&, const Block& block) { return nested(cuda::kChildGraphNode, 1, block()); }
Action conditional(Words& words, const Block& block) { return nested(cuda::kConditionalNode, words.number(), block()); }

Action replay(Words& words, const Block&) {
  return on_gpu([name = words.word()](Thread& thread) {
    if (thread.stream().capture != nullptr) throw Mistake("a replay cannot be captured; use `child`");
    driver::launch(graph_named(thread, name), thread.stream());
  });
}

Action update(Words& words, const Block& block) {
  return on_gpu([name = words.word(), body = block()](Thread& thread) {
    driver::update(graph_named(thread, name), capture(thread, body));
  });
}

Action set_kernel(Words& words, const Block&) {
  const std::string name = words.word();
  const size_t node = words.number();
  const std::string kernel_name = words.word();
  return on_gpu([name, node, work = kernel(kernel_name, words.duration())](Thread& thread) {
    driver::set_kernel(graph_with_node(thread, name, node), node, work);
  });
}

Action disable(Words& words, const Block&) {
  const std::string name = words.word();
  return on_gpu(
      [name, node = words.number()](Thread& thread) { driver::disable(graph_with_node(thread, name, node), node); });
}

Action destroy(Words& words, const Block&) {
  return on_gpu([name = words.word()](Thread& thread) {
    driver::destroy(&graph_named(thread, name));
    thread.graphs.erase(name);
  });
}

}  // namespace

Graph capture(Thread& thread, const Action& body) {
  Graph graph;
  driver::Stream& stream = thread.stream();
  Graph* outer = std::exchange(stream.capture, &graph);
  body(thread);
  stream.capture = outer;
  return graph;
}

Commands graph_commands() {
  return {{"capture", capture_graph}, {"child", child},           {"conditional", conditional}, {"replay", replay},
          {"update", update},         {"set-kernel", set_kernel}, {"disable", disable},         {"destroy", destroy}};
}

}  // namespace standin::load
