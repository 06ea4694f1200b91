#include "core/proc_file.h"

#include <sys/syscall.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "core/descriptor.h"

namespace gpuprof {

// By system calls, since a library that wraps open and close would take our numbers for the workload's.
bool ProcFile::open() {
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

bool ProcFile::is_ours() const {
  struct stat now {};
  return file_ >= 0 && syscall(SYS_fstat, file_, &now) == 0 && now.st_dev == opened_.st_dev &&
         now.st_ino == opened_.st_ino;
}

ProcFile::~ProcFile() {
  if (is_ours()) syscall(SYS_close, file_);
}

std::string ProcFile::read() {
  if (is_lacking_ || (!is_ours() && !open())) return "";
  std::array<char, 128> text{};
  const long length = syscall(SYS_pread64, file_, text.data(), text.size(), off_t{0});
  return {text.data(), static_cast<size_t>(std::max(length, 0L))};
}

}  // namespace gpuprof
