#pragma once

#include <deque>
#include <vector>

#include "core/clock.h"

namespace gpuprof {

// Predicts how a replay's length divides among the members of its graph, which are its kernels by name.
//
// It regresses each member's time on the replay's length, over the recent samples, and weighs those most whose
// length is nearest. So a sample that another process disturbed counts for nothing once there is a better one,
// and a replay that is longer than usual is charged to the members that vary.
class GraphFit {
 public:
  struct Sample {
    struct Member {
      double ns = 0;    // The sum of its nodes' lengths.
      double busy = 0;  // Less what it shared with nodes that ran beside it.
    };
    std::vector<Member> members;
    double length = 0;  // The members' busy times, and the time in which none ran.
  };
  struct Member {
    uint32_t nodes = 0;
    bool elastic = false;  // It takes up a difference in length that the samples do not explain.
  };
  struct Part {
    double busy = 0;
    double stretch = 1;  // Its length over its busy time.
    double bias_ns = 0;
  };

  bool empty() const { return samples_.empty(); }
  const std::deque<Sample>& samples() const { return samples_; }
  void clear() { samples_.clear(); }
  void add(Sample sample);

  // By how much of `length` the nearest sample differs from it.
  double mismatch(double length) const;

  // Fills in a part for each member.
  void predict(double length, const std::vector<Member>& members, std::vector<Part>& parts) const;

  // Lengths that differ by less are taken to be alike.
  static constexpr double kAlike = 0.05;

 private:
  static constexpr size_t kMaxSamples = 8;

  std::deque<Sample> samples_;  // Newest first.
};

}  // namespace gpuprof
