// Replays a step of activity that was recorded on a real GPU.
#include <algorithm>
#include <fstream>

#include "gpuprof/segment.h"
#include "standin/load/calls.h"

namespace standin::load {
namespace {

// Queued work starts within a few microseconds of the work before it.
constexpr uint64_t kHostWasLate = 10 * kMicrosecond;

Work read_work(Words& words, size_t what, const std::vector<std::string>& names) {
  const uint64_t ns = words.number();
  const uint64_t detail = words.number();
  if (what == cuda::kKernelNode) {
    if (detail >= names.size()) throw Mistake("a kernel has no name");
    return kernel(names[detail], ns);
  }
  Work work{static_cast<cuda::NodeType>(what), ns, nullptr, detail, GPUPROF_MEMORY_DEVICE};
  if (what == cuda::kCopyNode) {
    work.kind = static_cast<uint8_t>(words.number());
    const uint64_t from = words.number();
    work.blocks = words.number() == GPUPROF_MEMORY_PAGEABLE || from == GPUPROF_MEMORY_PAGEABLE;
  }
  return work;
}

std::vector<Work> read_step(const std::string& path, const std::string& wanted) {
  std::ifstream file(path);
  if (!file) throw Mistake("cannot read " + path);
  std::vector<std::string> names;
  std::vector<Work> step;
  bool inside = false;
  for (std::string line; std::getline(file, line);) {
    Words words(line);
    if (words.empty() || line[0] == '#') continue;
    if (words.flag("name")) {
      names.push_back(words.rest());
    } else if (words.flag("step")) {
      inside = words.word() == wanted;
    } else if (inside) {
      const size_t what = words.choice({"kernel", "copy", "memset"});  // In the order of their node types.
      const uint64_t after = words.number();
      Work work = read_work(words, what, names);
      work.gap = step.empty() ? 0 : after - std::min(after, step.back().ns);
      step.push_back(work);
    }
  }
  if (step.empty()) throw Mistake(path + " has no step " + wanted);
  return step;
}

void launch_one_by_one(Thread& thread, const std::vector<Work>& step) {
  driver::Stream& stream = thread.stream();
  uint64_t due = std::max(now(), stream.free_at);
  for (Work work : step) {
    due += work.gap;
    if (work.gap >= kHostWasLate) {
      sleep_until(due);
      work.gap = 0;
    }
    load::submit(stream, work);
    due += work.ns;
  }
}

void launch_as_graph(Thread& thread, const std::vector<Work>& step, const std::string& name) {
  const auto submit_those = [&](bool blocking) {
    for (const Work& work : step) {
      if (work.blocks == blocking) load::submit(thread.stream(), work);
    }
  };
  Exec*& exec = thread.graphs[name];
  if (exec == nullptr) exec = instantiate(capture(thread, [&](Thread&) { submit_those(false); }), thread.stream());
  load::launch(*exec, thread.stream());
  submit_those(true);
}

Action recording(Words& words, const Block&) {
  const std::string path = words.word();
  const std::string name = words.word();
  const std::vector<Work> step = read_step(path, name);
  if (name != "graph") return on_gpu([step](Thread& thread) { launch_one_by_one(thread, step); });
  return on_gpu([step, key = "recording " + path](Thread& thread) { launch_as_graph(thread, step, key); });
}

}  // namespace

Commands recording_commands() { return {{"recording", recording}}; }

}  // namespace standin::load
