#pragma once

#include <memory>
#include <vector>

#include "cuda/twins.h"
#include "light/driver.h"

namespace gpuprof::light {

// The events that a twin records between its nodes.
class GraphMarks {
 public:
  // What runs between two events. Empty steps show what the events cost.
  struct Step {
    cuda::NodeType type;
    std::string kernel;
    bool begins_early = false;  // Its edge lets it start before the step before has ended.
  };

  explicit GraphMarks(const Driver& driver) : driver_(driver) {}
  ~GraphMarks();
  GraphMarks(const GraphMarks&) = delete;
  GraphMarks& operator=(const GraphMarks&) = delete;

  // Puts events into a copy of a graph. Returns false, and leaves the copy unusable, if that fails.
  bool insert_into(Handle copy);
  // For events that may have gone with their context.
  void abandon() { abandoned_ = true; }

  const std::vector<Step>& steps() const { return steps_; }
  // Gives how long each step took in the last replay, which must have finished.
  bool read(std::vector<int64_t>& step_ns) const;

 private:
  bool add_mark(Handle graph, Handle& last);
  bool add_step(Handle node, bool begins_early);

  const Driver& driver_;
  std::vector<Step> steps_;
  std::vector<Handle> events_;  // One more than there are steps.
  std::atomic<bool> abandoned_{false};
};

// Times twins with events, where full mode has CUPTI trace them.
class EventMarking : public cuda::Marking {
 public:
  explicit EventMarking(const Driver& driver) : driver_(driver) {}

  bool suits(Handle graph, const cuda::GraphContents& contents) const override;
  std::shared_ptr<void> mark(Handle copy) const override;

 private:
  const Driver& driver_;
};

}  // namespace gpuprof::light
