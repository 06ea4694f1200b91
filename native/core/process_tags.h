#pragma once

#include <string>

namespace gpuprof {

// The process's rank and job, from its environment, as lines of key=value.
std::string process_tags();

}  // namespace gpuprof
