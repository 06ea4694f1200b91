#pragma once

#include <deque>
#include <map>
#include <optional>
#include <vector>

#include "light/calibration.h"
#include "light/event_clock.h"
#include "light/work.h"

namespace gpuprof::light {

// A launch that has run, and when.
struct Settled {
  Work work;
  Span span;                     // Empty if nothing is known of its time.
  bool timed = false;            // Its own events gave the span.
  std::vector<int64_t> step_ns;  // Of a twin.
};

// Works out when a context's launches ran. Those with events say so themselves. The others
// are given their kernel's estimate, and laid out in their stream's order between those.
class Lanes {
 public:
  explicit Lanes(const Driver& driver) : driver_(driver) {}

  bool empty() const { return lanes_.empty(); }
  void add(Work work);
  // Moves what has run to `settled`, and the events that are free again to `spare`. Call it in the context.
  // With `everything`, work that is still running is settled too, and every event is given back.
  void settle(bool everything, std::vector<Settled>& settled, std::vector<Handle>& spare);

 private:
  struct Lane {
    std::deque<Work> waiting;
    uint64_t free_from = 0;
  };
  struct Output {
    std::vector<Settled>& settled;
    std::vector<Handle>& spare;
  };

  void settle_lane(Lane& lane, bool everything, Output out);
  // Returns false if the work has not finished.
  bool read(Work& work, Settled& into, std::vector<Handle>& spare);
  // Settles those of the first `count` that would have ended by `limit`; with `squeeze`, all of them.
  static void lay_out(Lane& lane, size_t count, uint64_t limit, bool squeeze, std::vector<Settled>& settled);

  const Driver& driver_;
  EventClock clock_;
  Calibration calibration_;
  std::map<std::pair<Handle, uint64_t>, Lane> lanes_;
};

}  // namespace gpuprof::light
