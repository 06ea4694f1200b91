#pragma once

#include <deque>
#include <vector>

#include "light/work.h"

namespace gpuprof::light {

// What is known of a stream between two of its events.
struct Interval {
  Span span;               // The launches ran within it.
  uint64_t asked_at = 0;   // When the second event was recorded.
  bool behind = false;     // The GPU reached that event late, so the launches ran right up to it.
  bool held = false;       // Or else the stream may have waited for something other than them.
  bool complete = true;    // No earlier launch can have run in it.
};

// Gives times to the launches between two events.
//
// Each starts from its shape's estimate. The events then bound the sum: never more than the time between them, and
// no less where the GPU was behind the host. The difference goes to the shapes in proportion to their variance, as
// in a Kalman filter. So a rare long call counts once, whether or not it was sampled.
class IntervalFit {
 public:
  using Launches = std::deque<Work>::iterator;

  // Returns when the last of them ended.
  uint64_t settle(Launches first, Launches last, Interval interval, std::vector<Settled>& settled);

  // What a launch is expected to take; 0 if nothing is known.
  static double expected_ns(const Work& work);

 private:
  // The launches of one shape.
  struct Group {
    Shape* shape;
    const Shape* sampled;  // Whose estimate serves.
    double count = 0;
    double ns = 0;        // Their sum, as it is fitted.
    double variance = 0;  // Of that sum, beforehand.
    double least = 0, most = 0;
    Error error{};  // Of the sum.
  };

  Group* group_of(const Work& work);
  double gather(Launches first, Launches last, Interval& interval);
  static void predict(Group& group, uint64_t now);
  template <class Weight, class Limit>
  double distribute(double ns, Weight weight, Limit limit);
  double sum(double Group::*field) const;
  double explain(double residual, double other_variance);
  double blame(double unexplained, bool complete);
  void repay(double room);
  uint64_t lay_out(Launches first, Launches last, Span span, std::vector<Settled>& settled);

  std::vector<Group> groups_;
  std::vector<double> before_;
};

}  // namespace gpuprof::light
