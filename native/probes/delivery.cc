#include "probes/delivery.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <charconv>
#include <utility>

#include "core/clock.h"

namespace gpuprof::probes {
namespace {

bool connect_in(int socket, const char* folder) {
  constexpr std::string_view kSocket = "/" GPUPROF_PROBES_SOCKET;
  sockaddr_un address{AF_UNIX, {}};
  char* const limit = address.sun_path + sizeof address.sun_path - kSocket.size() - 1;
  char* end = address.sun_path;
  int opened = -1;
  if (strlen(folder) <= static_cast<size_t>(limit - end)) {
    end = stpcpy(end, folder);
  } else {  // A socket's path is short, so a descriptor stands for the folder.
    opened = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
    end = std::to_chars(stpcpy(end, "/proc/self/fd/"), limit, opened).ptr;
  }
  kSocket.copy(end, kSocket.size());
  const bool connected = connect(socket, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0;
  if (opened >= 0) close(opened);
  return connected;
}

}  // namespace

bool hand_to_saver(const char* folder, int descriptor) {
  const int link = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
  if (link < 0) return false;
  char byte = 0;
  iovec data{&byte, 1};
  alignas(cmsghdr) char control[CMSG_SPACE(sizeof descriptor)] = {};
  msghdr message{};
  message.msg_iov = &data;
  message.msg_iovlen = 1;
  message.msg_control = control;
  message.msg_controllen = sizeof control;
  cmsghdr* rights = CMSG_FIRSTHDR(&message);
  rights->cmsg_level = SOL_SOCKET;
  rights->cmsg_type = SCM_RIGHTS;
  rights->cmsg_len = CMSG_LEN(sizeof descriptor);
  memcpy(CMSG_DATA(rights), &descriptor, sizeof descriptor);
  const bool sent = connect_in(link, folder) && sendmsg(link, &message, MSG_NOSIGNAL) == 1;
  close(link);
  return sent;
}

Copier::Copier(const Image& image, const Folder& folder)
    : image_(image), folder_(folder), path_(folder.new_path(image.start_ns(), GPUPROF_PROBES_SUFFIX)) {
  worker_.start("gpuprof-probes", 250 * kMillisecond, [this](bool) { copy(); });
}

void Copier::finish() { worker_.finish(kSecond); }

// A copy that fails or is partial fails its checksum, and the next one makes it good.
void Copier::copy() {
  if (!image_.copy(words_)) return;
  if (const auto status = file_.status(); (!status || status->st_nlink == 0) && !open()) return;
  [[maybe_unused]] const ssize_t wrote = pwrite(file_.number(), words_.data(), words_.size() * sizeof(uint64_t), 0);
}

bool Copier::open() {
  if (locked_ == 0 && !folder_.is_shared()) mkdir(folder_.path().c_str(), 0700);
  if (!folder_.open_file(path_, file_)) return false;
  lock();
  // A forked child inherits the descriptor that is kept, so that must not be the one with the lock.
  return folder_.open_file(path_, file_);
}

// This kind of lock lasts while the file is open, and a mapping that is never touched holds it open.
void Copier::lock() {
  const auto status = file_.status();
  if (!status || std::exchange(locked_, status->st_ino) == status->st_ino) return;
  struct flock alive {};
  alive.l_type = F_WRLCK;
  fcntl(file_.number(), F_OFD_SETLK, &alive);
  if (lock_holder_ != nullptr) munmap(lock_holder_, 1);
  lock_holder_ = mmap(nullptr, 1, PROT_NONE, MAP_SHARED, file_.number(), 0);
  if (lock_holder_ == MAP_FAILED || madvise(lock_holder_, 1, MADV_DONTFORK) != 0) lock_holder_ = nullptr;
}

}  // namespace gpuprof::probes
