#pragma once

#include <fcntl.h>
#include <unistd.h>

namespace gpuprof {

constexpr int kLowestKeptDescriptor = 200;

// Moves a descriptor that we keep clear of the low numbers that programs dup2 onto, and of a closed stdout.
// Returns -1 on failure, and closes the old one either way.
inline int move_to_high_number(int opened) {
  if (opened < 0) return -1;
  int moved = fcntl(opened, F_DUPFD_CLOEXEC, kLowestKeptDescriptor);
  if (moved < 0) moved = fcntl(opened, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  close(opened);
  return moved;
}

}  // namespace gpuprof
