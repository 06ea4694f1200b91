// Starting the stand-in NVML, and the events file that every call obeys.
#include <unistd.h>

#include <atomic>
#include <cstring>
#include <fstream>
#include <sstream>

#include "standin/nvml/nvml.h"

namespace standin {
namespace {

constexpr useconds_t kBlockedPollMicroseconds = 100000;

std::atomic<int> users{0};

}  // namespace

std::vector<std::vector<uint64_t>> events(const std::string& word) {
  std::vector<std::vector<uint64_t>> found;
  const char* path = getenv("STANDIN_NVML_EVENTS");
  if (path == nullptr) return found;
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    if ((line + " ").rfind(word + " ", 0) != 0) continue;
    std::istringstream rest(line.substr(word.size()));
    found.emplace_back();
    for (uint64_t number = 0; rest >> number;) found.back().push_back(number);
  }
  return found;
}

std::vector<std::vector<uint64_t>> events(const std::string& word, const Gpu* gpu) {
  return events(word + " " + std::to_string(gpu->index));
}

Return enter(const char* function, const Gpu* gpu) {
  if (users == 0) return kUninitialized;
  if (gpu != nullptr) {
    while (has_event("block", gpu)) usleep(kBlockedPollMicroseconds);
    if (has_event("lose", gpu)) return kGpuIsLost;
    if (has_event("deny", gpu)) return kNoPermission;
  }
  const auto failures = events(std::string("fail ") + function);
  return failures.empty() ? kOk : static_cast<Return>(failures.back().at(0));
}

Return enter_whole(const char* function, const Gpu* gpu) {
  const Return entered = enter(function, gpu);
  return entered == kOk && gpu->instance > 0 ? kNotSupported : entered;
}

Return give_text(Return entered, char* into, uint32_t size, const std::string& text) {
  if (entered != kOk) return entered;
  if (text.size() >= size) return kInsufficientSize;
  memcpy(into, text.c_str(), text.size() + 1);
  return kOk;
}

STANDIN_EXPORT Return nvmlInit_v2() {
  if (!events("no-driver").empty()) return kDriverNotLoaded;
  users++;
  return kOk;
}
STANDIN_EXPORT Return nvmlShutdown() {
  if (users == 0) return kUninitialized;
  users--;
  return kOk;
}

STANDIN_EXPORT const char* nvmlErrorString(Return result) {
  switch (result) {
    case kOk:
      return "Success";
    case kNotSupported:
      return "Not Supported";
    case kNoPermission:
      return "Insufficient Permissions";
    case kDriverNotLoaded:
      return "Driver Not Loaded";
    case kGpuIsLost:
      return "GPU is lost";
    default:
      return "Unknown Error";
  }
}

STANDIN_EXPORT Return nvmlSystemGetDriverVersion(char* into, uint32_t size) {
  return give_text(enter(__func__, nullptr), into, size, "580.95.05");
}
STANDIN_EXPORT Return nvmlSystemGetCudaDriverVersion(int* version) {
  return give(enter(__func__, nullptr), version, kCudaVersion);
}
STANDIN_EXPORT Return nvmlDeviceGetCount_v2(uint32_t* count) {
  return give(enter(__func__, nullptr), count, gpu_count());
}

}  // namespace standin
