// Commands that queue work or wait for it.
#include <set>
#include <utility>

#include "gpuprof/segment.h"
#include "standin/load/calls.h"

extern "C" int cuInit(unsigned flags);

namespace standin::load {
namespace {

Action submit(std::vector<Work> works) {
  return on_gpu([works = std::move(works)](Thread& thread) {
    for (const Work& work : works) load::submit(thread.stream(), work);
  });
}

Action one_kernel(Words& words, const Block&) {
  const std::string name = words.word();
  Work work = kernel(name, words.duration());
  if (words.flag("blocks")) work.blocks_in_grid = static_cast<uint32_t>(words.number());
  work.updatable = words.flag("updatable");
  if (words.flag("early")) work.edge = Edge::kEarly;
  if (words.flag("beside")) work.edge = Edge::kBeside;
  if (words.flag("tail")) work.variation.tail_index = words.number();
  if (words.flag("or")) {
    work.variation.other_ns = words.duration();
    work.variation.other_one_in = words.number();
  }
  if (words.flag("drifts")) work.variation.drift_percent = words.number();
  return submit({work});
}

Action long_kernel(Words& words, const Block&) {
  const std::string name(words.number(), 'n');
  return submit({kernel(name, words.duration())});
}

Action many_kernels(Words& words, const Block&) {
  const std::string prefix = words.word();
  std::vector<Work> works(words.number());
  const uint64_t ns = words.duration();
  for (size_t i = 0; i < works.size(); i++) works[i] = kernel(prefix + std::to_string(i), ns);
  return submit(std::move(works));
}

// The choices here and in memset are in the order of CUPTI's numbers, from 1.
Action copy(Words& words, const Block&) {
  Work work{cuda::kCopyNode};
  work.kind = static_cast<uint8_t>(
      1 + words.choice({"htod", "dtoh", "htoa", "atoh", "atoa", "atod", "dtoa", "dtod", "htoh", "peer"}));
  work.bytes = words.number();
  work.ns = words.duration();
  work.blocks = words.flag("pageable");
  return submit({work});
}

Action memset(Words& words, const Block&) {
  Work work{cuda::kMemsetNode};
  work.bytes = words.number();
  work.ns = words.duration();
  work.kind = GPUPROF_MEMORY_DEVICE;
  if (!words.empty())
    work.kind = static_cast<uint8_t>(1 + words.choice({"pageable", "pinned", "device", "array", "managed"}));
  return submit({work});
}

Action idle(Words& words, const Block&) { return submit({{cuda::kHostNode, words.duration()}}); }

Action alloc(Words&, const Block&) { return submit({{cuda::kAllocNode}}); }

Action choose_device(Words& words, const Block&) {
  return [device = static_cast<uint32_t>(words.number())](Thread& thread) { thread.device = device; };
}

Action choose_stream(Words& words, const Block&) {
  return [stream = static_cast<uint32_t>(words.number())](Thread& thread) { thread.stream_number = stream; };
}

Action destroy_stream(Words&, const Block&) {
  return on_gpu([](Thread& thread) {
    driver::Stream& stream = thread.stream();
    call_to(Entry::cuStreamDestroy_v2, words(&stream), stream, [&] { driver::destroy(stream); });
  });
}

Action sync_device(Words&, const Block&) {
  return on_gpu([](Thread& thread) {
    driver::Stream& stream = thread.stream();
    call_to(Entry::cuCtxSynchronize, {}, stream, [&] { driver::synchronize_device(stream.device); });
  });
}

Action sync_stream(Words&, const Block&) {
  return on_gpu([](Thread& thread) {
    driver::Stream& stream = thread.stream();
    call_to(Entry::cuStreamSynchronize, words(handle_of(stream)), stream, [&] { driver::synchronize_stream(stream); });
  });
}

Action record_event(Words& words, const Block&) {
  return on_gpu([name = words.word()](Thread& thread) { thread.events[name] = thread.stream().free_at; });
}

// As in CUDA, an event that was never recorded has fired.
Action sync_event(Words& words, const Block&) {
  return on_gpu([name = words.word()](Thread& thread) {
    const uint64_t& event = thread.events[name];
    call_to(Entry::cuEventSynchronize, load::words(&event), thread.stream(), [&] { driver::synchronize_event(event); });
  });
}

Action wait_event(Words& words, const Block&) {
  return on_gpu([name = words.word()](Thread& thread) {
    driver::Stream& stream = thread.stream();
    const uint64_t& event = thread.events[name];
    call_to(Entry::cuStreamWaitEvent, load::words(handle_of(stream), &event), stream,
            [&] { driver::wait_for_event(stream, event); });
  });
}

Action init(Words&, const Block&) {
  return on_gpu([](Thread&) {});
}

}  // namespace

driver::Stream& Thread::stream() {
  if (device >= driver::device_count()) throw Mistake("there is no device " + std::to_string(device));
  driver::Stream& chosen = streams[uint64_t{device} << 32 | stream_number];
  chosen.device = device;
  return chosen;
}

Action on_gpu(Action action) {
  return [action = std::move(action)](Thread& thread) {
    static const bool started = cuInit(0) == cuda::kSuccess;
    if (started && driver::start()) action(thread);
  };
}

Work kernel(const std::string& name, uint64_t ns) {
  static auto& names = *new std::set<std::string>;
  return {cuda::kKernelNode, ns, names.insert(name).first->c_str()};
}

Commands work_commands() {
  Commands commands{{"kernel", one_kernel},
                    {"kernels", many_kernels},
                    {"long-kernel", long_kernel},
                    {"copy", copy},
                    {"memset", memset},
                    {"idle", idle},
                    {"alloc", alloc},
                    {"destroy-stream", destroy_stream},
                    {"device", choose_device},
                    {"stream", choose_stream},
                    {"sync", sync_device},
                    {"sync-stream", sync_stream},
                    {"event", record_event},
                    {"sync-event", sync_event},
                    {"wait-event", wait_event},
                    {"init", init}};
  for (const Command& command : call_commands()) commands.push_back(command);
  return commands;
}

}  // namespace standin::load
