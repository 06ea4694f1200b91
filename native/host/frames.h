// What is known of Python's files: how to show them, and what running in them means.
#pragma once

#include <string>
#include <string_view>

namespace gpuprof::host {

// A package's file keeps its path within site-packages. Any other loses its folders, which may name a user.
std::string_view short_path(std::string_view path);

// Whether a frame only passes a call on, as torch's modules, dispatcher and generated wrappers do.
bool is_plumbing(std::string_view path, std::string_view function);

// Whether a thread that has this frame anywhere in its stack is compiling.
bool is_compiler(std::string_view path, std::string_view function);

inline bool is_importer(std::string_view path) { return path.substr(0, 17) == "<frozen importlib"; }

}  // namespace gpuprof::host
