#include "core/folder.h"

#include <fcntl.h>
#include <linux/random.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <ctime>

#include "core/text.h"
#include "gpuprof/segment.h"

namespace gpuprof {

std::string_view Folder::path_by(const char* private_variable) {
  const std::string_view own = variable(private_variable);
  return own.empty() ? variable("GPUPROF_DROP_DIR") : own;
}

Folder::Folder(const char* private_variable)
    : path_(path_by(private_variable)), shared_(variable(private_variable).empty()) {}

// The start time keeps a reused pid apart from the process that had it before.
std::string Folder::new_path(uint64_t start_ns, const char* suffix) const {
  std::string path = path_ + "/" + std::to_string(getpid()) + "-" + std::to_string(start_ns);
  // Without randomness, as early in a boot, the nanoseconds have to do.
  if (uint64_t salt = 0; shared_ && syscall(SYS_getrandom, &salt, sizeof salt, GRND_NONBLOCK) > 0) {
    path += "-" + std::to_string(salt);
  }
  return path + suffix;
}

bool Folder::open_file(const std::string& path, KeptFile& file) const {
  file.close();
  if (!open_or_make(path.c_str(), file)) return false;
  if (const auto status = file.status(); status && S_ISREG(status->st_mode) && status->st_uid == geteuid()) return true;
  file.close();
  errno = EEXIST;
  return false;
}

bool Folder::open_or_make(const char* path, KeptFile& file) const {
  constexpr int kFlags = O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY;
  if (!shared_) return file.open(path, kFlags | O_CREAT, 0600);
  if (const bool present = file.open(path, kFlags); present || errno != ENOENT) return present;
  if (!has_agent()) {
    errno = ENOENT;
    return false;
  }
  const bool made = file.open(path, kFlags | O_CREAT | O_EXCL, 0600);
  if (made) fchmod(file.number(), 0640);  // Whatever the umask. Its group is the folder's.
  return made;
}

bool Folder::has_agent() const {
  struct stat folder {};
  return stat(path_.c_str(), &folder) == 0 && (folder.st_mode & 07777) == GPUPROF_DROP_MODE &&
         time(nullptr) - folder.st_atime < GPUPROF_DROP_PATIENCE_SECONDS;
}

}  // namespace gpuprof
