#pragma once

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <optional>

namespace gpuprof {

// A file that we use again and again. It stays open at a high number, since the workload could dup2 onto a low one
// while we had it, and would then lose its own file to our write or close.
// It makes system calls itself, since a library that wraps open and close would take our numbers for the workload's.
class KeptFile {
 public:
  // Close the one before it first. It fails with errno set.
  bool open(const char* path, int flags, mode_t mode = 0) {
    constexpr int kLowest = 200;
    const long opened = syscall(SYS_openat, AT_FDCWD, path, flags | O_CLOEXEC, mode);
    if (opened < 0) return false;
    long moved = syscall(SYS_fcntl, opened, F_DUPFD_CLOEXEC, kLowest);
    if (moved < 0) moved = syscall(SYS_fcntl, opened, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    syscall(SYS_close, opened);
    number_ = static_cast<int>(moved);
    return number_ >= 0 && syscall(SYS_fstat, number_, &opened_) == 0;
  }

  // Empty if the workload has closed it. Its number may then be another file's.
  std::optional<struct stat> status() const {
    struct stat now {};
    const bool ours = number_ >= 0 && syscall(SYS_fstat, number_, &now) == 0 && now.st_dev == opened_.st_dev &&
                      now.st_ino == opened_.st_ino;
    return ours ? std::optional(now) : std::nullopt;
  }

  void close() {
    if (status()) syscall(SYS_close, number_);
    number_ = -1;
  }

  int number() const { return number_; }

 private:
  int number_ = -1;
  struct stat opened_ {};
};

}  // namespace gpuprof
