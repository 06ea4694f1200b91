#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "core/graph_events.h"
#include "cuda/graph_gate.h"
#include "cuda/graph_walk.h"
#include "cuda/running_replays.h"
#include "cuda/sample_schedule.h"
#include "cuda/streams.h"
#include "cuda/twins.h"

namespace gpuprof::cuda {

// Follows executable graphs through the driver calls that build and change them (graph_builds.cc)
// and launch them (graph_launches.cc). It runs on the workload's threads, and tells the profile through events.
class GraphWatch {
 public:
  struct Tracing {
    bool whole = false;  // Otherwise every node is traced, and only the gate has work to do.
    double sampled_share = 0;
    const Marking* marking = nullptr;  // Set where there is no CUPTI.
    bool follows_replays = false;      // Otherwise `running` knows of none.
  };
  // What a call keeps from its entry to its exit.
  struct InProgress;

  GraphWatch(const Vendor& vendor, GraphEvents& events) : vendor_(vendor), events_(events) {}

  void set_tracing(Tracing tracing);
  // While paused, nothing is sampled.
  void pause(bool paused) { paused_ = paused; }
  // Where every node is traced, graphs were built with whole-graph tracing off, and it must stay so.
  void trace_whole_from_next_launch() { must_enable_ = tracing_.whole; }
  // For good. Call it alone in the gate, once kernel tracing is off.
  void stop_tracing() { stopped_ = kind_.hold_off(); }

  // For CUPTI's callbacks.
  void on_call(Call meaning, const CallbackData& call);
  // The same, for a caller that keeps the state itself.
  void enter(Call meaning, const CallbackData& call, InProgress& state);
  void leave(Call meaning, const CallbackData& call, InProgress& state);

  // For a caller that chooses the samples, as light mode does.
  struct Known {
    std::shared_ptr<const GraphShape> shape;  // Null for a graph that is not followed.
    gpuprof_obstacle obstacle = GPUPROF_OBSTACLE_LIMIT;
    bool lacks_twin = false;  // And could have one.
    bool changed = false;     // Since its last launch.
  };
  Known look_up(Handle exec);
  // For any thread. `epoch` is from when the graph was last seen to be launched.
  void build_twin(Handle exec, Handle context, uint64_t epoch);
  uint64_t epoch() const { return epoch_; }
  // Code or a context is about to go, so no twin may be built from what was seen before.
  void end_epoch();

  GraphGate& gate() { return gate_; }
  RunningReplays& running() { return running_; }

  uint64_t launches_seen() const { return launches_.load(std::memory_order_relaxed); }
  uint64_t builds_seen() const { return builds_.load(std::memory_order_relaxed); }
  bool has_seen_conditionals() const { return conditionals_; }
  uint64_t take_lost() { return lost_.exchange(0); }

 private:
  struct Graph {
    uint32_t id = 0;
    Handle context = nullptr;
    uint64_t flags = 0;
    std::shared_ptr<const GraphContents> built;  // As instantiated. Later calls name its nodes.
    std::shared_ptr<const GraphShape> shape;     // As it is now.
    SampleSchedule schedule{0};
    gpuprof_obstacle obstacle = GPUPROF_OBSTACLE_NONE;
    // Both are null once the graph has been changed in a way that they do not share.
    Shared blueprint, twin;
    uint64_t cloned_at = 0;
    uint64_t twin_used_at = 0;
    Stream last_stream{};
    Shared twin_done;  // Set if the last launch was of the twin.
    int launching = 0;
    bool changed = false;      // Since its last launch.
    bool contended = false;    // Two threads have launched it at once, so we cannot tell which launch is the last.
    bool unannounced = false;  // It may be launched on last_stream without our hearing of it.
  };

  void begin_launch(const CallbackData& call, bool per_thread_stream, InProgress& launch);
  static bool twin_may_follow(const Graph& graph, const Stream& stream);
  void keep_order(InProgress& launch, bool wants_twin);
  void end_launch(const CallbackData& call, InProgress& launch);
  void note_launch(InProgress& launch, bool succeeded, bool sampled);
  bool is_capturing(Handle stream) const;
  void build_twin_if_due(Handle exec, Handle context);
  bool may_build(uint64_t now) const;
  void make_twin(Handle exec, const Shared& blueprint, uint64_t flags, bool allowed);
  Shared take_stalest_twin();

  void begin_build(Call meaning, const CallbackData& call, InProgress& build);
  void end_build(Call meaning, const CallbackData& call, InProgress& build);
  void after_build(Call meaning, const CallbackData& call, const std::shared_ptr<const GraphContents>& contents);
  void instantiated(const CallbackData& call, uint64_t flags, const std::shared_ptr<const GraphContents>& contents);
  void updated(const CallbackData& call, const std::shared_ptr<const GraphContents>& contents);
  void kernel_set(const CallbackData& call, Handle function, Handle kernel);
  void loosened(const CallbackData& call);
  // Unless `charged_from` is 0, the time since then comes out of following_.
  void keep_blueprint(Handle exec, Shared blueprint, uint64_t charged_from);
  void set_in_blueprint(Call meaning, const CallbackData& call, Shared blueprint);
  // Returns the blueprint.
  Shared drop_copies(Handle exec, gpuprof_obstacle why);
  void await_build(Handle exec);
  void drop_twins();
  void destroyed(const CallbackData& call);
  void reshape(Graph& graph, std::shared_ptr<const GraphShape> shape, uint32_t call);
  Graph* find(Handle exec);
  void tell(GraphEvent event);

  const Vendor& vendor_;
  GraphEvents& events_;
  Streams streams_;
  GraphGate gate_;
  GraphKind kind_{vendor_};
  Twins twins_{vendor_, kind_};
  RunningReplays running_{vendor_};
  Tracing tracing_;
  std::atomic<bool> stopped_{false};
  std::atomic<bool> paused_{false};
  std::atomic<bool> must_enable_{false};
  std::atomic<bool> conditionals_{false};
  std::atomic<uint64_t> launches_{0};
  std::atomic<uint64_t> builds_{0};
  std::atomic<uint64_t> lost_{0};

  // For keeping a copy of a graph that keeps changing, while no sample of it is wanted.
  Budget following_{0.001, 5 * kMillisecond};
  std::mutex building_;  // Held through build_twin, and taken inside the gate.
  std::atomic<Handle> being_built_{nullptr};
  std::atomic<uint64_t> epoch_{0};

  std::mutex mutex_;  // Never held across a call into CUPTI or the driver.
  std::unordered_map<Handle, Graph> graphs_;
  std::unordered_set<Handle> twinned_;  // Those that may have a twin.
  // Those whose build outwaited the gate and met whole-graph tracing off. They are always launched so.
  std::unordered_set<Handle> built_off_;
};

struct GraphWatch::InProgress {
  GraphGate::Pass pass = GraphGate::Pass::kNone;
  bool holds_kind_off = false;

  // Of a launch.
  Handle exec = nullptr;
  uint32_t id = 0;
  Stream stream{};
  bool first = false;
  bool wanted = false;  // The caller asks for a sample.
  bool due = false;
  bool repeats = false;  // Further launches on this stream need not be announced, until Marking::recall_launches.
  Shared twin;

  // Of a build.
  uint64_t switches = 0;
  std::shared_ptr<const GraphContents> contents;
  Shared blueprint;  // Taken from its graph while a node is set.
};

inline ExecParams& exec_params(const CallbackData& call) { return *static_cast<ExecParams*>(call.params); }

}  // namespace gpuprof::cuda
