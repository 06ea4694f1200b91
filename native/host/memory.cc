#include "host/memory.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/prctl.h>

#include <string_view>

#include "core/kept_file.h"

namespace gpuprof::host {
namespace {

// The process's memory as a file. The workload may close it and use its number again, which only fails our reads.
class MemoryFile {
 public:
  static MemoryFile& get() {
    static MemoryFile only;
    return only;
  }

  bool read(const iovec& piece, uint8_t* into) const {
    const auto at = static_cast<off_t>(reinterpret_cast<uintptr_t>(piece.iov_base));
    return syscall(SYS_pread64, file_.number(), into, piece.iov_len, at) == static_cast<long>(piece.iov_len);
  }

 private:
  MemoryFile() {
    if (!file_.open("/proc/thread-self/mem", O_RDONLY)) return;
    // A child that gives up its privileges must not be able to read its parent.
    pthread_atfork(nullptr, nullptr, [] { get().file_.close(); });
  }

  KeptFile file_;
};

bool status_shows_no_filter() {
  std::array<char, 8192> text{};
  const int file = open("/proc/thread-self/status", O_RDONLY | O_CLOEXEC);
  if (file < 0) return false;
  const ssize_t length = read(file, text.data(), text.size());
  close(file);
  return length > 0 && std::string_view(text.data(), length).find("\nSeccomp:\t0\n") != std::string_view::npos;
}

}  // namespace

bool is_filtered() {
  static const bool filtered = !status_shows_no_filter();
  return filtered;
}

bool read_pieces(const iovec* pieces, size_t count, void* into, size_t size) {
  if (!is_filtered()) {
    // A program may confine itself later. The file is of no use then, since the sampler has descriptors of its own.
    if (prctl(PR_GET_SECCOMP, 0, 0, 0, 0) > 0) return false;
    const iovec local{into, size};
    // By the thread's id, since the process's own stops working once its first thread has ended.
    static thread_local const long thread = syscall(SYS_gettid);
    return syscall(SYS_process_vm_readv, thread, &local, 1, pieces, count, 0) == static_cast<long>(size);
  }
  size_t done = 0;
  for (const iovec* piece = pieces; piece != pieces + count; done += piece++->iov_len) {
    if (piece->iov_len > size - done || !MemoryFile::get().read(*piece, static_cast<uint8_t*>(into) + done))
      return false;
  }
  return done == size;
}

}  // namespace gpuprof::host
