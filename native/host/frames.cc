#include "host/frames.h"

#include <algorithm>
#include <array>

namespace gpuprof::host {
namespace {

bool has(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }

// By the whole path only for folders that no other project has, since a checkout may be named anything.
bool is_of_torch(std::string_view path) {
  const std::string_view shown = short_path(path);
  return shown.substr(0, 6) == "torch/" || shown.substr(0, 7) == "triton/" || has(path, "/torch/_") ||
         has(path, "/torch/nn/");
}

// Inductor names each module that it writes by a hash, and gives the launchers of its kernels no file.
bool is_generated(std::string_view path, std::string_view function) {
  constexpr size_t kHashLength = 52;
  const std::string_view file = path.substr(path.rfind('/') + 1);
  const bool hashed = file.find_first_not_of("abcdefghijklmnopqrstuvwxyz234567") == kHashLength &&
                      file.substr(kHashLength) == ".py";
  return hashed || has(path, "<eval_with_key>") || (path == "<string>" && function == "launcher");
}

}  // namespace

std::string_view short_path(std::string_view path) {
  constexpr std::string_view kPackages = "-packages/";
  if (const size_t at = path.rfind(kPackages); at != std::string_view::npos) return path.substr(at + kPackages.size());
  return path.substr(path.rfind('/') + 1);
}

bool is_plumbing(std::string_view path, std::string_view function) {
  return is_of_torch(path) || is_generated(path, function) || is_importer(path) || path == "<frozen runpy>" ||
         short_path(path) == "contextlib.py" || has(path, "/vllm/compilation/");
}

bool is_compiler(std::string_view path, std::string_view function) {
  struct Entry {
    std::string_view path, function;
  };
  // Compiled code runs through other functions of some of these files.
  static constexpr std::array<Entry, 9> kEntries{{{"torch/_dynamo/convert_frame.py", "compile"},
                                                  {"torch/_dynamo/symbolic_convert.py", ""},
                                                  {"torch/_inductor/compile_fx.py", "compile"},
                                                  {"torch/_inductor/async_compile.py", ""},
                                                  {"torch/_inductor/runtime/triton_heuristics.py", "precompile"},
                                                  {"torch/utils/cpp_extension.py", ""},
                                                  {"triton/compiler/compiler.py", "compile"},
                                                  {"triton/runtime/build.py", ""},
                                                  {"flashinfer/jit/", "build"}}};
  return std::any_of(kEntries.begin(), kEntries.end(),
                     [&](const Entry& entry) { return has(path, entry.path) && has(function, entry.function); });
}

}  // namespace gpuprof::host
