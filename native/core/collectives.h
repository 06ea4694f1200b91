#pragma once

#include <algorithm>
#include <string>

namespace gpuprof {

// Ranks wait for each other inside these kernels, so a call of one can take any time at all.
inline bool is_collective(std::string name) {
  name.erase(std::remove(name.begin(), name.end(), '_'), name.end());
  for (char& letter : name) letter = letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
  const auto words = {"nccl",     "nvshmem", "allreduce", "allgather", "reducescatter", "alltoall", "all2all",
                      "multimem", "deepep",  "internode", "intranode", "crossdevice",   "moea2a",   "megamoe"};
  return std::any_of(words.begin(), words.end(),
                     [&](const char* word) { return name.find(word) != std::string::npos; });
}

}  // namespace gpuprof
