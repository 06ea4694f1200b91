#pragma once

#include <map>
#include <set>

#include "core/excerpts.h"
#include "core/step_finder.h"

namespace gpuprof {

// Gives the steps that were found their times, once the GPU's work around them has been placed, and explains the slow.
class StepLog {
 public:
  explicit StepLog(const Recent& recent) : recent_(recent) {}

  StepFinder& finder(size_t context, uint32_t device);
  void join(uint64_t now, bool last, Excerpts& excerpts);

  Ring<gpuprof_step> steps{GPUPROF_MAX_STEPS};

 private:
  // The lengths of the latest steps of one phase and size.
  struct Lengths {
    static constexpr size_t kEnough = 5;
    std::array<uint64_t, 15> latest{};
    size_t count = 0;
    uint64_t median() const;
  };
  struct OfContext {
    uint32_t device = 0;
    StepFinder finder;
    FoundStep previous;
    uint64_t previous_end = 0;
    std::map<std::pair<gpuprof_phase, uint32_t>, Lengths> lengths;
    std::set<uint32_t> waits_in;  // The offsets of the stacks in which it has waited for requests.

    uint64_t usual(gpuprof_phase phase, uint32_t size) const;
  };

  bool waited_for_requests(OfContext& context, const FoundStep& before, const FoundStep& after, Span gap) const;
  void add(OfContext& context, const FoundStep& found, const FoundStep* next, Span span, Excerpts& excerpts);
  void explain(gpuprof_step& step, const FoundStep& found) const;

  const Recent& recent_;
  std::map<size_t, OfContext> contexts_;
};

}  // namespace gpuprof
