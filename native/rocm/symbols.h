#pragma once

#include <string>
#include <unordered_map>
#include <unordered_set>

#include "core/profile.h"

namespace gpuprof::rocm {

// The names of kernels, by the ids that records carry. Math libraries load far more kernels than they run, so a
// name enters the profile only at its first dispatch. None is forgotten: records outlive their code object.
class Symbols {
 public:
  void add(uint64_t kernel, const char* name) {
    if (name == nullptr || bytes_ > kMaxBytes) return;
    // Each GPU loads the same names under ids of its own.
    const auto [text, is_new] = texts_.emplace(name, strnlen(name, GPUPROF_MAX_NAME_BYTES));
    names_[kernel] = text->c_str();
    bytes_ += kEntryBytes + (is_new ? kEntryBytes + text->size() : 0);
  }

  NameId name(uint64_t kernel, Profile::Batch& batch) {
    if (const auto found = names_.find(kernel); found != names_.end()) return batch.name(found->second);
    if (bytes_ > kMaxBytes) return Names::kOther;
    add(kernel, ("kernel_" + std::to_string(kernel)).c_str());
    return batch.name(names_[kernel]);
  }

 private:
  static constexpr size_t kMaxBytes = size_t{128} << 20;
  static constexpr size_t kEntryBytes = 64;

  std::unordered_set<std::string> texts_;
  std::unordered_map<uint64_t, const char*> names_;
  size_t bytes_ = 0;
};

}  // namespace gpuprof::rocm
