#include "host/task.h"

#include <fcntl.h>

#include <cerrno>
#include <cstdlib>

#include "core/descriptor.h"

namespace gpuprof::host {

void use_own_descriptors() {
  constexpr long kCloseRange = 436;  // On every architecture. Older headers lack it.
  constexpr unsigned kUnshare = 2;
  if (!is_filtered()) syscall(kCloseRange, 0U, ~0U, kUnshare);
}

// By system calls, since a library that wraps open and close would take our numbers for the workload's.
bool Task::File::open() {
  const long low = syscall(SYS_openat, AT_FDCWD, path_.c_str(), O_RDONLY | O_CLOEXEC);
  if (low < 0) {
    is_lacking_ = errno == ENOENT || errno == EACCES;  // Even an open that fails holds a number for a moment.
    return false;
  }
  file_ = syscall(SYS_fcntl, low, F_DUPFD_CLOEXEC, kLowestKeptDescriptor);
  if (file_ < 0) file_ = syscall(SYS_fcntl, low, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  syscall(SYS_close, low);
  return file_ >= 0 && syscall(SYS_fstat, file_, &opened_) == 0;
}

bool Task::File::is_ours() const {
  struct stat now {};
  return file_ >= 0 && syscall(SYS_fstat, file_, &now) == 0 && now.st_dev == opened_.st_dev &&
         now.st_ino == opened_.st_ino;
}

Task::File::~File() {
  if (is_ours()) syscall(SYS_close, file_);
}

std::string Task::File::read() {
  if (is_lacking_ || (!is_ours() && !open())) return "";
  std::array<char, 128> text{};
  const long length = syscall(SYS_pread64, file_, text.data(), text.size(), off_t{0});
  return {text.data(), static_cast<size_t>(std::max(length, 0L))};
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
