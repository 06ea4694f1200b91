// What the kernel says of one of the process's threads.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>

#include "core/proc_file.h"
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

class Task {
 public:
  explicit Task(pid_t thread)
      : syscall_(file(thread, "syscall")),
        stat_(file(thread, "stat")),
        schedstat_(file(thread, "schedstat")),
        comm_(file(thread, "comm")) {}

  std::optional<TaskState> state();
  std::optional<TaskTimes> times();
  std::string name();

 private:
  static ProcFile file(pid_t thread, const char* name) {
    return ProcFile("/proc/self/task/" + std::to_string(thread) + "/" + name);
  }

  ProcFile syscall_, stat_, schedstat_, comm_;
};

}  // namespace gpuprof::host
