// What the kernel says of one of the process's threads.
#pragma once

#include <sys/stat.h>
#include <sys/types.h>

#include <optional>
#include <string>

#include "host/memory.h"

namespace gpuprof::host {

// Gives the calling thread a table of descriptors of its own, where the kernel can and no filter may object. Then the
// files that it opens take no number that the workload may be counting on.
void use_own_descriptors();

struct TaskState {
  bool runnable;      // On a CPU, or waiting for one.
  Address futex = 0;  // What it is blocked on, if that is known.
};

struct TaskTimes {
  uint64_t running_ns = 0, waiting_ns = 0;  // The second is for a CPU.
};

// Its files stay open at high numbers. Where the table is shared, the workload could dup2 onto a low one while we had
// it, and would then lose its own file to our close.
class Task {
 public:
  explicit Task(pid_t thread)
      : syscall_(thread, "syscall"), stat_(thread, "stat"), schedstat_(thread, "schedstat"), comm_(thread, "comm") {}

  std::optional<TaskState> state();
  std::optional<TaskTimes> times();
  std::string name();

 private:
  class File {
   public:
    File(pid_t thread, const char* name) : path_("/proc/self/task/" + std::to_string(thread) + "/" + name) {}
    ~File();
    File(const File&) = delete;
    File& operator=(const File&) = delete;

    // Empty if it cannot be read.
    std::string read();

   private:
    bool open();
    // The workload may have closed it, and used its number again.
    bool is_ours() const;

    const std::string path_;
    long file_ = -1;
    struct stat opened_ {};
    bool is_lacking_ = false;
  };

  File syscall_, stat_, schedstat_, comm_;
};

}  // namespace gpuprof::host
