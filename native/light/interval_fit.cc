#include "light/interval_fit.h"

#include <algorithm>

#include "light/calibration.h"

namespace gpuprof::light {
namespace {

// How far the events' clock may be off the host's, with the time that a launch takes to reach the GPU.
constexpr double kClockDeviation = 15 * kMicrosecond;
constexpr double kPlausibleDeviations = 4;
constexpr double kLeastUnexplained = 100 * kMicrosecond;
constexpr uint64_t kOldSample = 10 * kSecond;
// What the time of a launch may be off by, as a share, for resting on an old sample or on one of another size.
constexpr double kBiasOfOld = 0.03;
constexpr double kBiasOfOtherSize = 0.5;
// The variances are estimates too, so the bounds never quite remove one.
constexpr double kLeastVarianceLeft = 0.2;

double as_double(uint64_t ns) { return static_cast<double>(ns); }

// CUPTI has the time of a kernel that it traces.
bool takes_estimate(const Work& work) {
  return work.shape != nullptr && !(work.traced && work.shape->subject->kind == Subject::kKernel);
}

}  // namespace

double IntervalFit::expected_ns(const Work& work) {
  const Shape* sampled = takes_estimate(work) ? work.shape->nearest_sampled() : nullptr;
  return sampled == nullptr ? 0 : sampled->learnt.estimate.mean();
}

// Null for a launch with no estimate.
IntervalFit::Group* IntervalFit::group_of(const Work& work) {
  if (!takes_estimate(work)) return nullptr;
  size_t& place = work.shape->learnt.group;
  if (place < groups_.size() && groups_[place].shape == work.shape) return &groups_[place];
  const Shape* sampled = work.shape->nearest_sampled();
  if (sampled == nullptr) return nullptr;
  place = groups_.size();
  return &groups_.emplace_back(Group{work.shape, sampled});
}

// Returns how long after the interval's start the launches would end, by their estimates.
double IntervalFit::gather(Launches first, Launches last, Interval& interval) {
  groups_.clear();
  double end = 0;
  for (; first != last; ++first) {
    Group* group = group_of(*first);
    if (group == nullptr) {
      interval.held = true;
      continue;
    }
    group->count++;
    const uint64_t submitted = std::max(first->submitted, interval.span.start) - interval.span.start;
    end = std::max(end, as_double(submitted)) + group->sampled->learnt.estimate.mean() + Calibration::kGap;
  }
  return end;
}

void IntervalFit::predict(Group& group, uint64_t now) {
  const Estimate& estimate = group.sampled->learnt.estimate;
  Shape::Learnt& own = group.shape->learnt;
  const double count = group.count;
  const double mean = estimate.mean();
  const bool old = estimate.sampled_at() + kOldSample < now;
  const bool other_size = group.sampled->size != group.shape->size;
  double bias = estimate.bias_ns() + (old ? kBiasOfOld * mean : 0);
  if (group.sampled != group.shape) bias += std::sqrt(estimate.variance()) + (other_size ? kBiasOfOtherSize : 0.1) * mean;

  group.ns = count * mean;
  group.variance = count * estimate.variance() * (1 + count / estimate.effective_samples()) + square(count * bias);
  group.least = std::max(0.0, count * (estimate.least() - 2 * bias));
  group.most = group.ns + kPlausibleDeviations * std::sqrt(group.variance) + 2 * std::max(0.0, estimate.peak() - mean);
  // With a sample for each `stride` launches, n of them have the variance n² s² / (n / stride). That adds up over time.
  own.calls_since_sample += count;
  const double stride = std::max(own.stride, own.calls_since_sample);
  group.error = {count * estimate.variance() * stride, count * bias, old || other_size};
}

double IntervalFit::sum(double Group::*field) const {
  double all = 0;
  for (const Group& group : groups_) all += group.*field;
  return all;
}

// Adds `ns` to the groups by their weights, taking none past its limit. Returns what does not fit.
template <class Weight, class Limit>
double IntervalFit::distribute(double ns, Weight weight, Limit limit) {
  const auto room = [&](const Group& group) { return std::max(0.0, std::copysign(1, ns) * (limit(group) - group.ns)); };
  for (int round = 0; round < 4 && std::abs(ns) >= 1; round++) {
    double all = 0;
    for (const Group& group : groups_) all += room(group) > 0 ? weight(group) : 0;
    if (all == 0) break;
    double given = 0;
    for (Group& group : groups_) {
      const double part = std::copysign(std::min(std::abs(ns) * weight(group) / all, room(group)), ns);
      group.ns += part;
      given += part;
    }
    ns -= given;
  }
  return ns;
}

// `other_variance` is that of the gaps and the clock, which take their part too. Returns what nothing can account for.
double IntervalFit::explain(double residual, double other_variance) {
  const double most_other = kPlausibleDeviations * std::sqrt(other_variance);
  const double other =
      std::clamp(residual * other_variance / (sum(&Group::variance) + other_variance), -most_other, most_other);
  const double rest = distribute(
      residual - other, [](const Group& group) { return group.variance; },
      [&](const Group& group) { return residual > 0 ? group.most : group.least; });
  return rest + other - most_other < kLeastUnexplained ? 0 : rest;
}

// Some call took far longer than any sample. Returns the part of that time that cannot be pinned on one subject.
double IntervalFit::blame(double unexplained, bool complete) {
  for (const Group& group : groups_) group.shape->learnt.surprise = 1;
  const bool alone = std::all_of(groups_.begin(), groups_.end(),
                                 [&](const Group& group) { return group.shape->subject == groups_[0].shape->subject; });
  const auto suspicion = [&](const Group& group) {
    return complete && (alone || group.shape->subject->collective) ? group.count : 0;
  };
  double all = 0;
  for (const Group& group : groups_) all += suspicion(group);
  if (all == 0) return unexplained;
  // It may also have been another kernel, or another process, so nobody's margin rules it out.
  for (Group& group : groups_) {
    group.ns += unexplained * suspicion(group) / all;
    group.error.bias_ns += unexplained * std::max(suspicion(group) / all, 1 / as_double(groups_.size()));
  }
  return 0;
}

// Where the stream may have idled, the bounds catch a shape's short calls more often than its long ones.
// So what they took is given back, and the total over time stays that of the samples.
void IntervalFit::repay(double room) {
  for (Group& group : groups_) {
    double& owed = group.shape->learnt.owed_ns;
    const double paid = std::clamp(owed, std::min(0.0, group.least - group.ns), std::max(0.0, room));
    group.ns += paid;
    owed -= paid;
    room -= paid;
  }
}

uint64_t IntervalFit::settle(Launches first, Launches last, Interval interval, std::vector<Settled>& settled) {
  if (first == last) return interval.span.start;
  const double residual = as_double(interval.span.length()) - gather(first, last, interval);
  for (Group& group : groups_) predict(group, interval.asked_at);
  const double gaps = sum(&Group::count) * Calibration::kGap;
  const double room = as_double(interval.span.length());
  const uint64_t began = std::max(first->submitted, interval.span.start);
  const double may_have_idled = as_double(interval.asked_at - std::min(interval.asked_at, began));
  const bool ran_to_the_end = interval.behind && !interval.held;
  // It must not depend on the length that was seen, or long calls would count both here and through their samples.
  const bool saturated = ran_to_the_end && may_have_idled <= 2 * kClockDeviation + sum(&Group::ns) / 10;

  before_.clear();
  for (const Group& group : groups_) before_.push_back(group.ns);
  double unexplained = 0;
  if (saturated || (ran_to_the_end && residual > 0)) {
    const double other_variance = square(sum(&Group::count) * Calibration::kGapDeviation + kClockDeviation);
    unexplained = explain(residual, other_variance);
    const double all = sum(&Group::variance) + other_variance;
    for (Group& group : groups_) {
      if (saturated) group.error.variance *= std::max(kLeastVarianceLeft, 1 - group.variance / all);
    }
  }
  const auto fit = [&](auto weight, auto limit) {
    distribute(std::min(0.0, room - sum(&Group::ns)), weight, limit);
  };
  fit([](const Group& group) { return group.variance; }, [](const Group& group) { return group.least; });
  fit([](const Group& group) { return group.ns; }, [](const Group& /*group*/) { return 0.0; });
  if (!saturated) {
    for (size_t i = 0; i < groups_.size(); i++) groups_[i].shape->learnt.owed_ns += before_[i] - groups_[i].ns;
    repay(room - gaps - unexplained - sum(&Group::ns));
  }
  if (unexplained > 0) unexplained = blame(unexplained, interval.complete);

  Span span = interval.span;
  span.end -= std::min(static_cast<uint64_t>(unexplained), span.length());
  const uint64_t end = lay_out(first, last, span, settled);
  if (span.end != interval.span.end) settled.push_back({nullptr, {span.end, interval.span.end}, {}, false, nullptr});
  return end;
}

uint64_t IntervalFit::lay_out(Launches first, Launches last, Span span, std::vector<Settled>& settled) {
  const size_t begun = settled.size();
  uint64_t end = span.start;
  for (; first != last; ++first) {
    if (first->shape == nullptr) continue;
    Settled& launch = settled.emplace_back(Settled{first->shape, {}, {}, first->traced, nullptr});
    const Group* group = group_of(*first);
    if (group == nullptr) continue;
    const uint64_t start = std::max(first->submitted, end + static_cast<uint64_t>(Calibration::kGap));
    end = start + static_cast<uint64_t>(group->ns / group->count);
    launch.span = {start, end};
    launch.error = {group->error.variance / group->count, group->error.bias_ns / group->count,
                    group->error.extrapolated};
  }
  // Those that do not fit move earlier. Their sum does fit.
  uint64_t limit = span.end;
  for (size_t i = settled.size(); i-- > begun;) {
    Span& placed = settled[i].span;
    if (placed.end == 0) continue;
    if (placed.end <= limit) break;
    placed = {limit - placed.length(), limit};
    limit = placed.start;
  }
  return std::min(end, span.end);
}

}  // namespace gpuprof::light
