#include "host/task.h"

#include <cstdlib>

namespace gpuprof::host {

void use_own_descriptors() {
  constexpr long kCloseRange = 436;  // On every architecture. Older headers lack it.
  constexpr unsigned kUnshare = 2;
  if (!is_filtered()) syscall(kCloseRange, 0U, ~0U, kUnshare);
}

std::optional<TaskState> Task::state() {
  if (const std::string call = syscall_.read(); !call.empty()) {
    if (call[0] == 'r') return TaskState{true};
    char* arguments = nullptr;
    const bool futex = strtol(call.c_str(), &arguments, 10) == SYS_futex;
    return TaskState{false, futex ? strtoull(arguments, nullptr, 16) : 0};
  }
  // Sandboxes lack that file, and it is root's in a process that has changed its user.
  const std::string status = stat_.read();
  const size_t name_end = status.rfind(')');
  if (name_end == std::string::npos || name_end + 2 >= status.size()) return std::nullopt;
  return TaskState{status[name_end + 2] == 'R'};
}

std::optional<TaskTimes> Task::times() {
  const std::string text = schedstat_.read();
  if (text.empty()) return std::nullopt;
  char* rest = nullptr;
  const uint64_t running = strtoull(text.c_str(), &rest, 10);
  return TaskTimes{running, strtoull(rest, nullptr, 10)};
}

std::string Task::name() {
  const std::string name = comm_.read();
  return name.substr(0, name.find('\n'));
}

}  // namespace gpuprof::host
