#include "core/proc_file.h"

#include <sys/syscall.h>

#include <algorithm>
#include <array>
#include <cerrno>

namespace gpuprof {

bool ProcFile::open() {
  const bool opened = file_.open(path_.c_str(), O_RDONLY);
  is_lacking_ = !opened && (errno == ENOENT || errno == EACCES);  // Even an open that fails holds a number briefly.
  return opened;
}

std::string ProcFile::read() {
  if (is_lacking_ || (!file_.status() && !open())) return "";
  std::array<char, 128> text{};
  const long length = syscall(SYS_pread64, file_.number(), text.data(), text.size(), off_t{0});
  return {text.data(), static_cast<size_t>(std::max(length, 0L))};
}

}  // namespace gpuprof
