#include "core/text.h"

#include <unistd.h>

#include <atomic>
#include <string>
#include <vector>

namespace gpuprof {
namespace {

std::atomic<const std::vector<std::string>*> frozen{nullptr};

}  // namespace

void freeze_variables() {
  auto* copy = new std::vector<std::string>;
  for (char** entry = environ; entry != nullptr && *entry != nullptr; entry++) copy->emplace_back(*entry);
  frozen = copy;
}

std::string_view variable(const char* name) {
  const std::vector<std::string>* entries = frozen;
  if (entries == nullptr) {
    const char* value = getenv(name);
    return value != nullptr ? value : "";
  }
  const std::string prefix = std::string(name) + '=';
  for (const std::string_view entry : *entries) {
    if (entry.substr(0, prefix.size()) == prefix) return entry.substr(prefix.size());
  }
  return "";
}

}  // namespace gpuprof
