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

void add_checkpoint(Watching& watching, const std::optional<cuda::Stream>& stream) {
  Trail& trail = Trail::of_thread();
  if (trail.untimed == nullptr || !watching.times_kernels || watching.traced || (stream && !(*stream == trail.stream))) {
    return;
  }
  const uint64_t now = now_ns();
  if (now < trail.checkpoint_at + kCheckpointsApart) return;
  std::unique_lock<std::mutex> lock(watching.ending_streams, std::defer_lock);
  if (!stream) {
    // The stream must be alive, and in the context that is waited for, where none can then be capturing.
    const Context& context = *trail.untimed->context;
    Handle current = nullptr;
    if (!lock.try_lock() || watching.driver.cuCtxGetCurrent(&current) != kSuccess || current != context.handle ||
        context.life != trail.context_life || !(watching.streams.identify(trail.stream.handle, false) == trail.stream)) {
      return;
    }
  }
  trail.checkpoint_at = now;
  Checkpoint(watching, trail.stream.handle).record();
}

void HoldWatch::before() {
  if (!locate()) return;
  const std::lock_guard<std::mutex> lock(to_.context->mutex);
  enter();
}

void WaitWatch::before() {
  if (wait_.kind == GPUPROF_WAIT_STREAM_ON_EVENT) hold_.emplace(watching_, wait_.object, per_thread_).before();
  if (wait_.kind == GPUPROF_WAIT_STREAM) add_checkpoint(watching_, watching_.streams.identify(wait_.object, per_thread_));
  if (wait_.kind == GPUPROF_WAIT_CONTEXT && wait_.object == nullptr) add_checkpoint(watching_, std::nullopt);
  ticket_ = watching_.profile.waits().begin(wait_.kind, now_ns());
}

void WaitWatch::after(Result result) {
  watching_.profile.waits().end(ticket_, now_ns());
  if (hold_) hold_->after(result);
}

}  // namespace gpuprof::light
