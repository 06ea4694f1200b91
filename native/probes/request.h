#pragma once

#include <string>
#include <string_view>

#include "probes/format.h"

namespace gpuprof::probes {

// No valid text is this long, so no more of one is looked at.
constexpr size_t kLongestText = 1024;

// An instrument as the workload spelt it.
struct Request {
  uint32_t kind;
  std::string_view name, tags, frame;
  std::string_view device = {};

  bool operator==(const Request& other) const {
    return kind == other.kind && name == other.name && tags == other.tags && frame == other.frame &&
           device == other.device;
  }
};

// Fills in a zeroed description, the same for every spelling. Returns why it cannot, or an empty string.
std::string describe(const Request& request, gpuprof_probe& probe);

// The name, short and printable, for a message.
std::string quoted_name(const Request& request);

}  // namespace gpuprof::probes
