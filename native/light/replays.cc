#include "light/replays.h"

#include "core/attached.h"

namespace gpuprof::light {

std::shared_ptr<void> EventMarking::mark(Handle copy) const {
  auto marks = std::make_shared<GraphMarks>(watching_.driver);
  return marks->insert_into(copy) ? marks : nullptr;
}

bool EventMarking::wants_sample(Handle context, const GraphShape& shape) const {
  Context* known = context == nullptr ? nullptr : watching_.contexts.find(context);
  if (known == nullptr) return true;
  const std::lock_guard<std::mutex> lock(known->mutex);
  return known->shapes.wants_twin(shape);
}

bool EventMarking::set_kernel(Handle clone, cuda::Call meaning, const cuda::ExecParams& call) const {
  const Driver& driver = watching_.driver;
  Handle node = nullptr;
  if (driver.cuGraphNodeFindInClone(&node, call.target, clone) != kSuccess) return false;
  if (meaning == cuda::Call::kSetNode)
    return driver.cuGraphNodeSetParams(node, const_cast<void*>(call.details)) == kSuccess;
  const auto set =
      meaning == cuda::Call::kSetKernel ? driver.cuGraphKernelNodeSetParams_v2 : driver.cuGraphKernelNodeSetParams;
  return set(node, call.details) == kSuccess;
}

void EventMarking::in_context(Handle context, const std::function<void()>& action) const {
  if (const InContext inside(watching_.driver, context); inside) action();
}

void ChangeWatch::before() {
  if (change_.meaning == cuda::Call::kEndStream) {
    const std::lock_guard<std::mutex> lock(watching_.ending_streams);
    watching_.streams.destroyed(change_.exec.exec);
    watching_.shortcuts.forget();
  }
  data_.params = &change_.exec;
  data_.call = ++watching_.graph_calls;
  watching_.driver.cuCtxGetCurrent(&data_.context);
  watching_.note_context(data_.context);
  watching_.graphs.enter(change_.meaning, data_, state_);
}

void ChangeWatch::after(Result result) {
  result_ = result;
  data_.result = &result_;
  watching_.graphs.leave(change_.meaning, data_, state_);
}

ReplayWatch::ReplayWatch(Watching& watching, const Replay& replay, bool per_thread)
    : Submission(watching, replay.stream, per_thread),
      exec_(replay.exec),
      key_(Shortcut::key_of(replay, per_thread, trail_)),
      graph_(watching, change(per_thread ? cuda::Call::kGraphLaunchPerThread : cuda::Call::kGraphLaunch, *replay.exec,
                              replay.stream)) {}

bool ReplayWatch::find_shape() {
  const cuda::GraphWatch::Known known = watching_.graphs.look_up(*exec_);
  std::unique_lock<std::mutex> lock(to_.context->mutex);
  Shape& shape = to_.context->shapes.of_graph(known.shape);
  work_.shape = &shape;
  shape.subject->obstacle = known.obstacle;
  // A twin that is built in the background would be out of date before its first launch.
  const bool outruns_twin = known.changed && known.lacks_twin && watching_.several_contexts;
  if (outruns_twin) shape.subject->obstacle = GPUPROF_OBSTACLE_ARGUMENTS_SET;
  if (shape.twin_tries == 0) return false;
  shape.twin_tries--;
  lock.unlock();
  if (known.lacks_twin && !outruns_twin && !work_.traced && shape.may_build.exchange(false)) {
    const uint64_t began = now_ns();
    if (watching_.several_contexts) {
      watching_.twin_builder.order(*exec_, to_.context->handle);
    } else {
      watching_.graphs.build_twin(*exec_, to_.context->handle, watching_.graphs.epoch());
    }
    building_ns_ = now_ns() - began;
  }
  return true;
}

void ReplayWatch::before() {
  if (trail_.shortcut != nullptr) generation_ = trail_.shortcut->generation(key_);
  guarded([&] { graph_.state().wanted = locate() && find_shape(); });
  graph_.before();
  if (work_.shape == nullptr) return;
  trail_.previous = nullptr;
  Shape& shape = *work_.shape;
  std::shared_ptr<GraphMarks> marks;
  if (graph_.exec() != *exec_) marks = std::static_pointer_cast<GraphMarks>(graph_.state().twin->attached);
  *exec_ = graph_.exec();
  {
    const std::lock_guard<std::mutex> lock(to_.context->mutex);
    if (marks) shape.twin_tries = 0;
    shape.publish();
    if (watching_.times_kernels) marks || work_.traced ? time_anyway() : draw(shape);
    if (work_.bracket) {
      work_.bracket->cold = graph_.state().first;
      work_.bracket->marks = marks;
      work_.bracket->building_ns = building_ns_;
    }
    enter();
  }
  open_bracket(marks ? marks->head_start_ns() + padding_for(shape) : work_.traced ? 0 : padding_for(shape));
}

bool ReplayWatch::falls_back(Result result) {
  if (result == kSuccess || *exec_ == key_.code) return false;
  *exec_ = key_.code;
  if (work_.bracket) work_.bracket->marks.reset();
  twin_result_ = result;
  return true;
}

void ReplayWatch::after(Result result) {
  // The graph watch holds its gate until it hears of the end, whatever else goes wrong.
  guarded([&] { close(result); });
  graph_.after(twin_result_ == kSuccess ? result : twin_result_);
  if (graph_.state().repeats && work_.shape != nullptr && watching_.shortcuts.takes_replays()) {
    remember(key_, generation_);
  }
}

}  // namespace gpuprof::light
