#pragma once

#include <memory>
#include <random>

#include "core/idle_time.h"
#include "core/worker.h"
#include "host/stack_reader.h"
#include "host/task.h"
#include "host/threads.h"

namespace gpuprof::host {

// The thread that looks at those that launch GPU work, at random moments. It stops none, and calls no driver.
class Sampler {
 public:
  // What a thread's fast path tells.
  struct FastCalls {
    uint64_t count = 0;
    gpuprof_call under_way = GPUPROF_CALL_NONE;
  };
  using ReadFastPath = FastCalls (*)(const void* fast_path);

  Sampler(const Threads& threads, const Python& python, StackCounts& counts, IdleTime& into)
      : threads_(threads), python_(python), reader_(python, counts), into_(into) {}

  // `runs_python` can be set though the interpreter is not to be read.
  bool start(ReadFastPath read_fast_path, bool runs_python);
  void finish() { worker_.finish(kSecond / 4); }

 private:
  // What is remembered of a thread from one sample to the next.
  struct Known {
    pid_t id = 0;
    uint64_t launches = 0, calls = 0;
    uint64_t launched_at = 0, called_at = 0;
    gpuprof_call call = GPUPROF_CALL_NONE;
    std::unique_ptr<Task> task;  // Only while it is sampled.
    std::string name;
    uint64_t named_at = 0, searched_at = 0;
    Address python_state = 0;
    TaskTimes times;
    double running_ns = 0, waiting_ns = 0;  // Of late.
  };

  void tick();
  std::vector<size_t> follow_threads(uint64_t now);
  ThreadSample sample(size_t index, uint64_t now);
  bool draw_cpu_wait(Known& thread);

  const Threads& threads_;
  const Python& python_;
  StackReader reader_;
  IdleTime& into_;
  ReadFastPath read_fast_path_ = nullptr;
  bool runs_python_ = false;
  uint64_t mean_interval_ns_ = 0;
  Worker worker_;

  std::array<Known, Threads::kMax> known_;
  std::minstd_rand random_{static_cast<uint32_t>(now_ns())};
  uint64_t sampled_at_ = 0, interval_ns_ = 0, launched_at_ = 0;
};

}  // namespace gpuprof::host
