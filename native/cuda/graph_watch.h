#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <unordered_map>

#include "core/graph_events.h"
#include "cuda/graph_walk.h"
#include "cuda/sample_schedule.h"
#include "cuda/trace_switch.h"

namespace gpuprof::cuda {

// Follows executable graphs through the driver calls that build, change and launch
// them. It runs on the workload's threads, and tells the profile through events.
class GraphWatch {
 public:
  struct Sampling {
    double share = 0;
    bool may_restore = false;
  };

  GraphWatch(const Vendor& vendor, TraceSwitch& trace_switch, GraphEvents& events)
      : vendor_(vendor), switch_(trace_switch), events_(events) {}

  void set_sampling(Sampling sampling) { sampling_ = sampling; }
  // While paused, CUPTI's kinds are left alone.
  void pause(bool paused) { paused_ = paused; }
  void trace_whole_from_next_launch() { must_enable_ = true; }

  void on_call(Call meaning, const CallbackData& call);

  uint64_t launches_seen() const { return launches_.load(std::memory_order_relaxed); }
  uint64_t take_lost() { return lost_.exchange(0); }

 private:
  struct Graph {
    uint32_t id;
    std::shared_ptr<const GraphContents> built;  // As instantiated. Later calls name its nodes.
    std::shared_ptr<const GraphShape> shape;     // As it is now.
    SampleSchedule schedule;
  };

  void begin_launch(const CallbackData& call, bool per_thread_stream);
  void end_launch(const CallbackData& call);
  bool can_go_untimed(Handle stream, uint64_t now);
  void after_build(Call meaning, const CallbackData& call);
  void instantiated(const CallbackData& call, uint64_t flags);
  void updated(const CallbackData& call);
  void kernel_set(const CallbackData& call, Handle function, Handle kernel);
  void loosened(const CallbackData& call);
  void destroyed(const CallbackData& call);
  void reshape(Graph& graph, std::shared_ptr<const GraphShape> shape, uint32_t call);
  Graph* find(const CallbackData& call);
  void tell(GraphEvent event);

  const Vendor& vendor_;
  TraceSwitch& switch_;
  GraphEvents& events_;
  Sampling sampling_;
  std::atomic<bool> paused_{false};
  std::atomic<bool> must_enable_{false};
  std::atomic<uint64_t> launches_{0};
  std::atomic<uint64_t> lost_{0};

  std::mutex mutex_;  // Never held across a call into CUPTI or the driver.
  std::unordered_map<Handle, Graph> graphs_;
};

}  // namespace gpuprof::cuda
