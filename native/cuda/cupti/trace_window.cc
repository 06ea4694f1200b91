#include "cuda/cupti/trace_window.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <charconv>
#include <utility>

#include "core/text.h"

namespace gpuprof::cuda {
namespace {

constexpr uint64_t kLongestWindow = 3600 * kSecond;

bool is_unchanged(const struct stat& now, const struct stat& before) {
  return now.st_ino == before.st_ino && now.st_ctim.tv_sec == before.st_ctim.tv_sec &&
         now.st_ctim.tv_nsec == before.st_ctim.tv_nsec;
}

}  // namespace

TraceWindow::TraceWindow(Session& session, Timer& timer)
    : session_(session),
      timer_(timer),
      request_path_(std::string(Session::directory()) + "/" GPUPROF_TRACE_WINDOW_REQUEST) {}

// Returns 0 unless our own user has asked.
uint64_t TraceWindow::requested_until() {
  struct stat status {};
  // Even an open that fails holds the lowest number for a moment, and fails a dup2 of the workload's onto it.
  if (lstat(request_path_.c_str(), &status) != 0) return 0;
  if (is_unchanged(status, read_request_)) return read_until_;
  const int file = open(request_path_.c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
  if (file < 0) return 0;
  char text[24];
  const bool ours = fstat(file, &status) == 0 && S_ISREG(status.st_mode) && status.st_uid == geteuid() &&
                    status.st_nlink == 1 && (status.st_mode & (S_IWGRP | S_IWOTH)) == 0;
  const ssize_t length = ours ? read(file, text, sizeof text) : 0;
  close(file);
  read_request_ = status;
  read_until_ = 0;
  if (length > 0) std::from_chars(text, text + length, read_until_);
  return read_until_;
}

void TraceWindow::tick(bool last) {
  const uint64_t asked = last ? 0 : requested_until();
  // Once a request is seen, no step of the wall clock shortens or prolongs it.
  if (std::exchange(asked_, asked) != asked) {
    const uint64_t wall = read_clock(CLOCK_REALTIME);
    due_ = wall < asked && asked - wall <= kLongestWindow ? now_ns() + (asked - wall) : 0;
  }
  const bool wanted = now_ns() < due_;
  // At exit the timer takes its last records, and stopping it could only keep us.
  if (!wanted && !last) timer_.end();
  if (!wanted || asked == state_.request) return;
  const std::optional<std::string> problem = timer_.begin(kTimesTraced);
  if (!problem) return;
  const std::lock_guard<std::mutex> lock(mutex_);
  state_.request = asked;
  set_text(state_.refusal, *problem);
  session_.publish_soon();
}

void TraceWindow::describe(gpuprof_header& header) const {
  const std::lock_guard<std::mutex> lock(mutex_);
  header.trace_window = state_;
  header.trace_window.start_ns = timer_.began_at();
  header.trace_window.end_ns = timer_.ended_at();
}

}  // namespace gpuprof::cuda
