// What the parts of the stand-in NVML share. Its readings and its events file are described in the README.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "standin/gpus.h"

namespace standin {

enum Return : uint32_t {
  kOk = 0,
  kUninitialized = 1,
  kInvalidArgument = 2,
  kNotSupported = 3,
  kNoPermission = 4,
  kNotFound = 6,
  kInsufficientSize = 7,
  kDriverNotLoaded = 9,
  kTimeout = 10,
  kGpuIsLost = 15,
  kVersionMismatch = 25,
  kUnknown = 999,
};

constexpr uint64_t kGiB = uint64_t{1} << 30;
constexpr uint32_t kInstancesPerGpu = 2;

// A whole GPU, or with an instance above 0 a MIG instance of it.
struct Gpu {
  uint32_t index, instance;
};

// The numbers that follow a word on each of its lines in the events file.
std::vector<std::vector<uint64_t>> events(const std::string& word);
// The same for the lines about one GPU, without its number.
std::vector<std::vector<uint64_t>> events(const std::string& word, const Gpu* gpu);
inline bool has_event(const std::string& word, const Gpu* gpu) { return !events(word, gpu).empty(); }

// Applies the events file to a call, which goes on only if this returns kOk. A call about no GPU passes null.
Return enter(const char* function, const Gpu* gpu);
// As enter, for what a MIG instance does not have.
Return enter_whole(const char* function, const Gpu* gpu);

template <class Value>
Return give(Return entered, Value* into, const Value& value) {
  if (entered != kOk) return entered;
  if (into == nullptr) return kInvalidArgument;
  *into = value;
  return kOk;
}

Return give_text(Return entered, char* into, uint32_t size, const std::string& text);

}  // namespace standin
