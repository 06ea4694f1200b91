// The reader of Python's stacks: against real interpreters, and against made-up memory.
#include <sys/mman.h>

#include <sstream>
#include <utility>

#include "core/text.h"
#include "host/frames.h"
#include "host/line_table.h"
#include "host/stack_reader.h"
#include "test/harness/check.h"
#include "test/harness/load.h"

namespace gpuprof::test {
namespace {

using host::Address;
using host::Python;

// The memory of an interpreter with one thread, which is `depth` calls deep. It ends where reading faults.
class MadeUpPython {
 public:
  static constexpr size_t kBytes = 16384;

  MadeUpPython(int minor, size_t depth) : minor_(minor), at_(Python::listed_offsets(minor)) {
    void* memory = mmap(nullptr, kBytes + 65536, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(memory != MAP_FAILED && mprotect(memory, kBytes, PROT_READ | PROT_WRITE) == 0);
    bytes = static_cast<uint8_t*>(memory);
    symbols = {take(768), take(64), 0, 0, 0, minor};
    if (minor >= 13) state_offsets();
    symbols.code_type = type(at_.code_size);
    symbols.string_type = type(0);
    symbols.bytes_type = type(GPUPROF_PY_BYTES + 1);
    const Address interpreter = take(1024);
    thread = take(256);
    put(symbols.runtime + at_.interpreters + 8, interpreter);
    put(interpreter + at_.threads, thread);
    put(interpreter + at_.gc + GPUPROF_PY_GC_YOUNGEST, interpreter + at_.gc + GPUPROF_PY_GC_GENERATIONS);
    if (minor >= 12) put(interpreter + at_.gil, take(256));
    put(thread + at_.thread_interpreter, interpreter);
    Address top = minor >= 12 ? take(Python::kFrameBytes) : 0;
    if (top != 0) put(top + at_.frame_owner, uint8_t{GPUPROF_PY_OWNED_BY_C});
    for (size_t i = 0; i < depth; i++) top = frame(top, "f" + std::to_string(i), static_cast<int32_t>(10 * i));
    const Address holder = minor == 11 || minor == 12 ? take(16) : 0;
    put(thread + at_.thread_frame, holder != 0 ? holder : top);
    if (holder != 0) put(holder + (minor == 11 ? 8 : 0), top);
  }
  ~MadeUpPython() { munmap(bytes, kBytes + 65536); }
  MadeUpPython(const MadeUpPython&) = delete;
  MadeUpPython& operator=(const MadeUpPython&) = delete;

  Address base() const { return reinterpret_cast<Address>(bytes); }
  template <class Value>
  void put(Address at, Value value) {
    memcpy(bytes + (at - base()), &value, sizeof value);
  }

  uint8_t* bytes = nullptr;
  size_t used = 0;
  Python::Symbols symbols;
  Address thread = 0, last_code = 0;

 private:
  Address take(size_t size) { return base() + std::exchange(used, used + (size + 15) / 16 * 16); }
  // It says that it is laid out as 3.12 is.
  void state_offsets() {
    const Python::Offsets places = std::exchange(at_, Python::listed_offsets(12));
    memcpy(bytes, "xdebugpy", 8);
    at_.interpreters = 744;
#define GPUPROF_FIELD(field, ...) put(symbols.runtime + places.field, at_.field);
    GPUPROF_PYTHON_OFFSETS(GPUPROF_FIELD)
#undef GPUPROF_FIELD
  }
  Address object(Address of_type, size_t size, uint64_t length) {
    const Address made = take(size);
    put(made, uint64_t{1});
    put(made + GPUPROF_PY_TYPE, of_type);
    put(made + GPUPROF_PY_SIZE, length);
    return made;
  }
  Address type(uint64_t size) {
    const Address made = object(symbols.type_type, 64, 0);
    put(made + GPUPROF_PY_BASIC_SIZE, size);
    return made;
  }
  Address text(Address of_type, size_t head, const std::string& content) {
    const Address made = object(of_type, head + content.size(), content.size());
    if (of_type == symbols.string_type) put(made + GPUPROF_PY_STRING_STATE, uint8_t{4 | 32 | 64});
    content.copy(reinterpret_cast<char*>(bytes) + (made - base()) + head, content.size());
    return made;
  }
  // It is two lines into its function.
  Address frame(Address previous, const std::string& name, int32_t first_line) {
    const Address code = last_code = object(symbols.code_type, at_.code_size + 16, 8);
    put(code + at_.code_name, text(symbols.string_type, at_.ascii_size, name));
    put(code + at_.code_file, text(symbols.string_type, at_.ascii_size, "/home/someone/app.py"));
    put(code + at_.code_lines, text(symbols.bytes_type, GPUPROF_PY_BYTES, minor_ == 10 ? "\x10\x02" : "\xe7\x01\x01"));
    put(code + at_.code_first_line, first_line);
    const Address made = object(0, Python::kFrameBytes, 0);
    put(made + at_.frame_code, code);
    put(made + at_.frame_previous, previous);
    put(made + at_.frame_instruction, minor_ == 10 ? 1 : code + at_.code_size + 2);
    return made;
  }

  int minor_;
  Python::Offsets at_;
};

PROPERTY(corrupt_memory_gives_a_bounded_stack_or_none, 300) {
  MadeUpPython memory(static_cast<int>(random.between(10, 14)), 12);
  const Python python(memory.symbols);
  CHECK_THAT(std::string_view(python.problem()).empty(), python.problem(), "is", "");
  host::StackCounts counts;
  host::StackReader reader(python, counts);
  CHECK_HAS(reader.read(memory.thread).frames, "f11 (app.py:112)\nf10 (app.py:102)\n");
  for (int round = 0; round < 40; round++) {
    const Address at = memory.base() + random.between(0, memory.used / 8 - 1) * 8;
    const uint64_t values[] = {0, random.between(0, 4096), random.between(0, UINT64_MAX - 1), UINT64_MAX,
                               memory.base() + random.between(0, MadeUpPython::kBytes / 8) * 8};
    memory.put(at, values[random.between(0, std::size(values) - 1)]);
    const uint64_t torn = counts.torn;
    // A new reader has no code in its cache, and a new interpreter believes the offsets that are stated now.
    const Python again(memory.symbols);
    for (const host::Stack& stack :
         {reader.read(memory.thread), host::StackReader(python, counts).read(memory.thread)}) {
      CHECK_LE(stack.frames.size(), size_t{GPUPROF_MAX_NAME_BYTES});
      CHECK(stack.frames.find('\0') == std::string::npos);
      CHECK(counts.torn != torn + 2 || stack.frames.empty());
    }
    if (again.is_readable())
      host::StackReader(again, counts).read(again.thread_state(again.main_interpreter(), 0, 0, true));
  }
}

TEST(a_stack_with_freed_code_is_dropped_and_counted) {
  for (int minor = 10; minor <= 14; minor++) {
    MadeUpPython memory(minor, 3);
    const Python python(memory.symbols);
    host::StackCounts counts;
    memory.put(memory.last_code, memory.base());  // As the allocator's list of free blocks leaves it.
    CHECK_THAT(std::string_view(host::StackReader(python, counts).read(memory.thread).frames).empty(),
               host::StackReader(python, counts).read(memory.thread).frames, "is", "");
    CHECK_EQ(counts.torn.load(), 1U);
  }
}

TEST(an_unknown_python_is_refused_with_a_reason) {
  MadeUpPython memory(12, 1);
  Python::Symbols newer = memory.symbols;
  newer.minor = 15;
  CHECK_HAS(Python(newer).problem(), "this is Python 3.15");
  memory.put(memory.symbols.code_type + GPUPROF_PY_BASIC_SIZE, uint64_t{200});
  CHECK_HAS(Python(memory.symbols).problem(), "laid out in a way that gpuprof does not know");
}

TEST(paths_lose_their_folders_outside_packages) {
  CHECK_EQ(host::short_path("/home/someone/env/lib/python3.12/site-packages/vllm/v1/core.py"), "vllm/v1/core.py");
  CHECK_EQ(host::short_path("/home/someone/app.py"), "app.py");
  CHECK(host::is_plumbing("/usr/lib/python3/dist-packages/torch/nn/modules/linear.py", "forward"));
  CHECK(!host::is_plumbing("/home/someone/torch/model.py", "forward"));
  CHECK(host::is_plumbing("/cache/mx/cmxzxbwaess5hrr26kki4gczrdbsqsdrnl4gwhqiwil6wt2cotvr.py", "call"));
  CHECK(host::is_plumbing("/x/site-packages/vllm/compilation/compiler_interface.py", "compiled_graph_wrapper"));
  CHECK(host::is_plumbing("<string>", "launcher") && !host::is_plumbing("<string>", "<module>"));
  CHECK(host::is_compiler("/x/site-packages/triton/compiler/compiler.py", "compile"));
  // Tracing nests deeper than a stack is read.
  CHECK(host::is_compiler("/x/site-packages/torch/_dynamo/symbolic_convert.py", "inline_call"));
  CHECK(!host::is_compiler("/x/site-packages/triton/compiler/compiler.py", "launch_metadata"));
}

std::string hex_to_bytes(const std::string& hex) {
  std::string bytes;
  for (size_t at = 0; at + 1 < hex.size(); at += 2)
    bytes.push_back(static_cast<char>(std::stoi(hex.substr(at, 2), nullptr, 16)));
  return bytes;
}

void for_each_python(void (*check)(const std::string& python)) {
  const Lines pythons = split_variable("TEST_PYTHONS");
  if (pythons.empty()) puts("skipped: there is no Python from 3.10 to 3.14");
  for (const std::string& python : pythons) check(python);
}

SLOW_TEST(lines_are_those_that_python_gives) {
  for_each_python([](const std::string& python) {
    const char* print_lines = R"(
import argparse, sys
for code in (f.__code__ for f in vars(argparse.ArgumentParser).values() if hasattr(f, "__code__")):
    print(sys.version_info[1], code.co_firstlineno, code.co_linetable.hex(), end=" ")
    print(*(f"{start} {line}" for start, end, line in code.co_lines() if line and start < end), "0 0"))";
    Load load(python, {"-c", print_lines}, {});
    CHECK_EQ(static_cast<uint64_t>(load.wait()), 0U);
    std::istringstream output(load.output());
    size_t checked = 0;
    int64_t minor = 0, first = 0, line = 0;
    for (std::string hex; output >> minor >> first >> hex;) {
      const auto decode = minor == 10 ? host::line_in_3_10 : host::line_since_3_11;
      for (uint64_t offset = 0; output >> offset >> line && line != 0; checked++) {
        CHECK(decode(hex_to_bytes(hex), first, offset) == line);
      }
    }
    CHECK_LE(300U, checked);
  });
}

// The steps of a stand-in engine by phase and batch size, as it prints them itself.
std::string steps_of(const Tables& tables) {
  std::map<std::string, uint64_t> counts;
  for (const gpuprof_step& step : tables.steps) {
    const char* phases[] = {"none", "prefill", "decode ", "mixed", "other"};
    counts[phases[step.phase] + (step.phase == GPUPROF_PHASE_DECODE ? shown(step.batch) : "")] += step.count;
  }
  std::string text;
  for (const auto& [kind, count] : counts) text += kind + ": " + shown(count) + ", ";
  return text;
}

TEST(engines_have_their_steps_and_each_kernel_its_phase_and_shape) {
  const Lines pythons = split_variable("TEST_PYTHONS");
  for (size_t run = 0; !pythons.empty() && run < 6; run++) {
    const std::string style = std::array{"vllm", "llama", "trtllm"}[run % 3];
    Load load(pythons[0],
              {"-B", std::string(variable("TEST_TESTBED")) + "/standin/python/engine.py", style, "2x1+0", "30x0+1",
               "1x2+1", "20x0+3"},
              {"LD_LIBRARY_PATH=" + built("standin/cuda"), "LD_PRELOAD=" + std::string(variable("TEST_PRELOAD")),
               "NVTX_INJECTION64_PATH=" + built("native/libgpuprof_cuda.so"),
               run < 3 ? "GPUPROF_CUDA_TRACE=light" : "GPUPROF_CUDA_TRACE=full"});
    const Tables tables = load.finish();
    CHECK_EQ(style + " " + steps_of(tables), style + " decode 1: 30, decode 3: 20, mixed: 1, prefill: 2, ");
    uint64_t decoded = 0;
    for (const gpuprof_site& site : tables.sites) {
      const gpuprof_name name = tables.kernels[site.row].name;
      if (site.calls == 0 || tables.names.substr(name.offset, name.length) != "flash_fwd_decode") continue;
      CHECK(site.phase == GPUPROF_PHASE_DECODE);
      decoded += site.calls;
      if (site.launch == kNoLaunch) continue;
      const gpuprof_launch& launch = tables.launches.at(site.launch - 1);
      CHECK(launch.grid[0] <= 4 && launch.block[0] == 128 && launch.registers == 64 && launch.shared_bytes == 1024);
      CHECK(launch.blocks_per_sm == 8 && launch.sms == 132);
    }
    CHECK_EQ(decoded, 800U);
    CHECK_LE(4U, tables.launches.size());
  }
}

TEST(python_survives_being_read_through_threads_generators_recursion_fork_and_exit) {
  for_each_python([](const std::string& python) {
    const std::string folder = std::string(variable("TEST_TESTBED")) + "/standin/python";
    Load load(python, {"-B", folder + "/churn.py", "0.7"},
              {"LD_LIBRARY_PATH=" + built("standin/cuda"), "LD_PRELOAD=" + std::string(variable("TEST_PRELOAD")),
               "NVTX_INJECTION64_PATH=" + built("native/libgpuprof_cuda.so"), "GPUPROF_IDLE_SAMPLE_HZ=2000",
               "PYTHONWARNINGS=ignore"});
    const Tables tables = load.finish();
    CHECK_THAT(std::string_view(load.output()).empty(), load.output(), "is", "");
    CHECK_THAT(std::string_view(tables.header.stacks.reason).empty(), tables.header.stacks.reason, "is", "");
    CHECK_LE(tables.header.stacks.torn * 5, tables.header.stacks.read);
    CHECK_HAS(tables.texts, "recurse (churn.py:21)\nrecurse (churn.py:19)\n");
    CHECK_HAS(tables.texts, "background");
    CHECK(tables.texts.find("private") == std::string::npos);
    CHECK_LE(20U, tables.idle_samples.size());
  });
}

}  // namespace
}  // namespace gpuprof::test
