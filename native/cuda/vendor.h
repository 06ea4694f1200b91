#pragma once

#include <string>

#include "cuda/api.h"

namespace gpuprof::cuda {

// The driver's and CUPTI's functions, bound at run time.
struct Vendor {
#define GPUPROF_POINTER(symbol, parameters) Result(*symbol) parameters = nullptr;  // NOLINT(bugprone-macro-parentheses)
  GPUPROF_CUPTI_FUNCTIONS(GPUPROF_POINTER)
  GPUPROF_CUPTI_GRAPH_FUNCTIONS(GPUPROF_POINTER)
  GPUPROF_DRIVER_FUNCTIONS(GPUPROF_POINTER)
  GPUPROF_DRIVER_GRAPH_FUNCTIONS(GPUPROF_POINTER)
#undef GPUPROF_POINTER
  // For a MIG instance this gives the UUID of the whole GPU. It may be missing.
  Result (*cuDeviceGetUuid)(Uuid*, int) = nullptr;

  // Finds and binds both libraries. Returns why not, or an empty string.
  std::string bind();

  std::string explain(Result cupti_result) const;
  std::string release() const;  // As people know it: "12.8".

  Handle subscriber = nullptr;
  uint32_t version = 0;
  bool has_graph_functions = false;
  std::string path;
};

// Turns on the callbacks of every driver call with this meaning.
void watch_calls(const Vendor& vendor, Call meaning);
Call meaning_of(CallbackId id);

}  // namespace gpuprof::cuda
