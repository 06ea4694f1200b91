#include "host/sampler.h"

#include "core/text.h"

namespace gpuprof::host {
namespace {

constexpr double kUsualRate = 100;
constexpr size_t kMaxSampled = 8;
// A thread that has launched nothing for this long is left out if others have. If none has, samples are fewer.
constexpr uint64_t kQuiet = 10 * kSecond;
constexpr uint64_t kQuietInterval = 100 * kMillisecond;
// A sample that comes later than this cannot speak for the time before it, as after the process was stopped.
constexpr uint64_t kLate = 50 * kMillisecond;

gpuprof_idle_cause cause_in(gpuprof_call call) {
  switch (call) {
    case GPUPROF_CALL_COPY:
      return GPUPROF_IDLE_COPY;
    case GPUPROF_CALL_ALLOCATION:
      return GPUPROF_IDLE_ALLOCATION;
    case GPUPROF_CALL_CODE_LOAD:
    case GPUPROF_CALL_GRAPH_BUILD:
      return GPUPROF_IDLE_COMPILE;
    default:
      return GPUPROF_IDLE_LAUNCHING;
  }
}

}  // namespace

bool Sampler::start(ReadFastPath read_fast_path, bool runs_python) {
  read_fast_path_ = read_fast_path;
  runs_python_ = runs_python;
  mean_interval_ns_ = static_cast<uint64_t>(kSecond / number_variable("GPUPROF_IDLE_SAMPLE_HZ", 10, 2000, kUsualRate));
  return worker_.start("gpuprof-sample", mean_interval_ns_, [this](bool /*last*/) { tick(); });
}

void Sampler::tick() {
  if (sampled_at_ == 0) use_own_descriptors();
  const uint64_t now = now_ns();
  const uint64_t elapsed = sampled_at_ == 0 ? 0 : now - sampled_at_;
  sampled_at_ = now;
  HostSample taken{now, elapsed > interval_ns_ + kLate ? interval_ns_ : elapsed, {}};
  for (const size_t index : follow_threads(now)) taken.threads.push_back(sample(index, now));
  // Also once they have all ended, or the last sample would pass for the present.
  if (launched_at_ != 0) {
    if (const uint64_t missed = elapsed - taken.ns; missed != 0) into_.add_missed({now - elapsed, now - taken.ns});
    into_.add(std::move(taken));
  }
  // A fixed interval could keep step with the workload's loop.
  const uint64_t mean = launched_at_ != 0 && launched_at_ + kQuiet < now ? kQuietInterval : mean_interval_ns_;
  interval_ns_ = mean / 2 + random_() % mean;
  worker_.set_interval(interval_ns_);
}

// Returns those that are to be sampled, the latest to have launched first.
std::vector<size_t> Sampler::follow_threads(uint64_t now) {
  std::vector<size_t> living;
  for (size_t i = 0; i < Threads::kMax; i++) {
    const Thread& thread = threads_[i];
    const pid_t id = thread.id;
    Known& known = known_[i];
    if (known.id != id) (known = {}).id = id;
    if (id == 0) continue;
    const void* fast_path = thread.fast_path;
    const FastCalls fast = fast_path == nullptr ? FastCalls{} : read_fast_path_(fast_path);
    const gpuprof_call call = fast.under_way != GPUPROF_CALL_NONE ? fast.under_way : thread.call.load();
    const uint64_t launches = thread.launches + fast.count;
    const uint64_t calls = thread.calls + fast.count;
    if (launches != known.launches) launched_at_ = known.launched_at = now;
    if (calls != known.calls || call != known.call) known.called_at = now;
    known.launches = launches;
    known.calls = calls;
    known.call = call;
    living.push_back(i);
  }
  std::sort(living.begin(), living.end(),
            [&](size_t a, size_t b) { return known_[a].launched_at > known_[b].launched_at; });
  while (living.size() > kMaxSampled ||
         (living.size() > 1 && known_[living.back()].launched_at + kQuiet < known_[living[0]].launched_at)) {
    known_[living.back()].task.reset();
    living.pop_back();
  }
  return living;
}

// The kernel calls a thread running whether or not it has a CPU, and our own thread may just have taken that.
// So a sample counts as a wait as often as the thread has waited of late.
bool Sampler::draw_cpu_wait(Known& thread) {
  constexpr double kMemory = 30 * kMillisecond;
  const std::optional<TaskTimes> times = thread.task->times();
  if (!times) return false;
  const TaskTimes before = std::exchange(thread.times, *times);
  const double kept = std::min(1.0, kMemory / (thread.running_ns + thread.waiting_ns + 1));
  thread.running_ns = thread.running_ns * kept + static_cast<double>(times->running_ns - before.running_ns);
  thread.waiting_ns = thread.waiting_ns * kept + static_cast<double>(times->waiting_ns - before.waiting_ns);
  return std::generate_canonical<double, 30>(random_) * (thread.running_ns + thread.waiting_ns) < thread.waiting_ns;
}

ThreadSample Sampler::sample(size_t index, uint64_t now) {
  Known& thread = known_[index];
  if (!thread.task) thread.task = std::make_unique<Task>(thread.id);
  const std::optional<TaskState> task = thread.task->state();
  const Python::State python = python_.is_readable() ? python_.state().value_or(Python::State{}) : Python::State{};
  const bool started = python.interpreter != 0;
  if (started) {
    // A thread of a C library has no state, or only now and then, and the search is slow.
    const bool search = thread.searched_at + kSecond < now;
    if (search) thread.searched_at = now;
    thread.python_state =
        python_.thread_state(python.interpreter, threads_[index].handle, search ? 0 : thread.python_state, search);
  }
  const Address state = started ? thread.python_state : 0;
  const bool in_driver = thread.call != GPUPROF_CALL_NONE;
  const bool holds_gil = state != 0 && python.holder == state;
  const bool awaits_gil = started && task && !in_driver && python.is_in_gil(task->futex);
  // The holder's code is what there is to mend.
  const Address shown = awaits_gil && python.holder != 0 ? python.holder : state;
  Stack stack = shown == 0 ? Stack{} : reader_.read(shown);

  const auto cause = [&] {
    if (task && task->runnable && draw_cpu_wait(thread)) return GPUPROF_IDLE_CPU_WAIT;
    if (in_driver) return cause_in(thread.call);
    if ((holds_gil || awaits_gil) && python.collecting) return GPUPROF_IDLE_GC;
    if (awaits_gil) return GPUPROF_IDLE_GIL;
    if (stack.compiling) return GPUPROF_IDLE_COMPILE;
    if (!task) return holds_gil ? GPUPROF_IDLE_PYTHON : GPUPROF_IDLE_UNKNOWN;
    if (!task->runnable) return GPUPROF_IDLE_BLOCKED;
    return (started ? state != 0 : runs_python_) ? GPUPROF_IDLE_PYTHON : GPUPROF_IDLE_NATIVE;
  }();
  if (thread.named_at + kSecond < now) {
    thread.name = thread.task->name();
    thread.named_at = now;
  }
  return {thread.id,   threads_[index].devices, thread.launches,         cause,
          thread.call, thread.called_at,        std::move(stack.frames), thread.name};
}

}  // namespace gpuprof::host
