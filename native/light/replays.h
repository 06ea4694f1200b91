#pragma once

#include "light/launches.h"

namespace gpuprof::light {

// Times twins with events, where full mode has CUPTI trace them.
class EventMarking : public cuda::Marking {
 public:
  explicit EventMarking(Watching& watching) : watching_(watching) {}

  std::shared_ptr<void> mark(Handle copy) const override;
  bool wants_sample(Handle context, const GraphShape& shape) const override;
  bool set_kernel(Handle clone, cuda::Call meaning, const cuda::ExecParams& call) const override;
  bool recall_launches(Handle exec) const override { return watching_.shortcuts.recall_replays(exec); }
  void in_context(Handle context, const std::function<void()>& action) const override;

 private:
  Watching& watching_;
};

// Tells the graph watch of a call, as CUPTI's callbacks do in full mode.
class ChangeWatch {
 public:
  ChangeWatch(Watching& watching, const Change& change) : watching_(watching), change_(change) {}

  void before();
  void after(Result result);

  Handle& exec() { return change_.exec.exec; }
  cuda::GraphWatch::InProgress& state() { return state_; }

 private:
  Watching& watching_;
  Change change_;
  cuda::CallbackData data_{};
  Result result_ = kSuccess;
  cuda::GraphWatch::InProgress state_;
};

class ReplayWatch : Submission {
 public:
  ReplayWatch(Watching& watching, const Replay& replay, bool per_thread);

  void before();
  // Puts the original back if its twin was refused, and then returns true.
  bool falls_back(Result result);
  void after(Result result);

 private:
  // Returns whether this launch should be of a twin.
  bool find_shape();

  Handle* exec_;
  const Shortcut::Key key_;
  uint32_t generation_ = 0;
  ChangeWatch graph_;
  uint64_t building_ns_ = 0;
  Result twin_result_ = kSuccess;
};

}  // namespace gpuprof::light
