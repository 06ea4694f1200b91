#include "light/waits.h"

namespace gpuprof::light {
namespace {

// One costs the GPU about 2 µs.
constexpr uint64_t kCheckpointsApart = 2 * kMillisecond;

class Checkpoint : Submission {
 public:
  Checkpoint(Watching& watching, Handle stream) : Submission(watching, stream, false) {
    is_checkpoint_ = true;
    counts_as_work_ = false;
  }

  void record() {
    if (!locate()) return;
    {
      const std::lock_guard<std::mutex> lock(to_.context->mutex);
      time_anyway();
      enter();
    }
    open_bracket(0);
    close(kSuccess);
  }
};

}  // namespace

void add_checkpoint(Watching& watching, const cuda::Stream& stream) {
  Trail& trail = Trail::of_thread();
  if (trail.context == nullptr || !trail.untimed || !(stream == trail.stream)) return;
  const uint64_t now = now_ns();
  if (now < trail.checkpoint_at + kCheckpointsApart || !watching.times_kernels || watching.traced) return;
  trail.checkpoint_at = now;
  Checkpoint(watching, stream.handle).record();
}

void HoldWatch::before() {
  if (!locate()) return;
  {
    const std::lock_guard<std::mutex> lock(to_.context->mutex);
    enter();
  }
  open_bracket(0);
}

// Returns whether the call waits for the stream of the thread's last launch.
bool WaitWatch::follow_trail() {
  const Trail& trail = Trail::of_thread();
  const bool whole_context = wait_.kind == GPUPROF_WAIT_CONTEXT && wait_.object == nullptr;
  Handle current = nullptr;
  if (trail.context == nullptr || (wait_.kind != GPUPROF_WAIT_STREAM && !whole_context) ||
      watching_.driver.cuCtxGetCurrent(&current) != kSuccess || current != trail.context->handle ||
      trail.context->life != trail.context_life) {
    return false;
  }
  // A stream that the call does not name must be kept alive. It cannot be capturing while its context is waited for.
  std::unique_lock<std::mutex> lock(watching_.ending_streams, std::defer_lock);
  if (whole_context && !lock.try_lock()) return false;
  const cuda::Stream stream = whole_context ? watching_.streams.identify(trail.stream.handle, false)
                                            : watching_.streams.identify(wait_.object, per_thread_);
  add_checkpoint(watching_, stream);
  return stream == trail.stream;
}

void WaitWatch::before() {
  if (wait_.kind == GPUPROF_WAIT_STREAM_ON_EVENT) hold_.emplace(watching_, wait_.object, per_thread_).before();
  if (follow_trail()) began_ticks_ = read_ticks();
  ticket_ = watching_.profile.waits().begin(wait_.kind, now_ns());
}

void WaitWatch::after(Result result) {
  if (Trail& trail = Trail::of_thread(); began_ticks_ != 0 && result == kSuccess && trail.shortcut != nullptr) {
    trail.shortcut->log_wait(trail, began_ticks_);
    trail.context = nullptr;
  }
  watching_.profile.waits().end(ticket_, now_ns());
  if (hold_) hold_->after(result);
}

}  // namespace gpuprof::light
