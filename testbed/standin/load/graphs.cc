// Commands that build, change and launch graphs.
#include <cstdio>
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
    if (!driver::launch(graph_named(thread, name), thread.stream()))
      fprintf(stderr, "replay %s failed\n", name.c_str());
  });
}

Action update(Words& words, const Block& block) {
  return on_gpu([name = words.word(), body = block()](Thread& thread) {
    driver::update(graph_named(thread, name), capture(thread, body));
  });
}

Action set_node(Words& words, const Block& block) {
  const std::string name = words.word();
  const size_t node = words.number();
  const bool generic = words.flag("generic");
  return on_gpu([name, node, generic, body = block()](Thread& thread) {
    const Graph one = capture(thread, body);
    if (one.size() != 1) throw Mistake("`set-node` takes one node");
    driver::set_node(graph_with_node(thread, name, node), node, one[0], generic);
  });
}

template <bool Enabled>
Action set_enabled(Words& words, const Block&) {
  const std::string name = words.word();
  return on_gpu([name, node = words.number()](Thread& thread) {
    driver::set_enabled(graph_with_node(thread, name, node), node, Enabled);
  });
}

Action inside(Words&, const Block& block) {
  return [body = block()](Thread& thread) {
    thread.interlude = [&thread, body] { body(thread); };
    driver::set_interlude(&thread.interlude);
  };
}

Action release_context(Words&, const Block&) {
  return on_gpu([](Thread&) { driver::release_context(); });
}

Action reset_context(Words&, const Block&) {
  return on_gpu([](Thread& thread) {
    driver::reset_context();
    thread.graphs.clear();
  });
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
  return {{"capture", capture_graph},
          {"child", child},
          {"conditional", conditional},
          {"replay", replay},
          {"update", update},
          {"set-node", set_node},
          {"enable", set_enabled<true>},
          {"disable", set_enabled<false>},
          {"inside", inside},
          {"release-context", release_context},
          {"reset-context", reset_context},
          {"destroy", destroy}};
}

}  // namespace standin::load
