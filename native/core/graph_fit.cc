#include "core/graph_fit.h"

#include <algorithm>
#include <array>

#include "core/error.h"

namespace gpuprof {
namespace {

constexpr double kWeightOfOlder = 0.7;
// What one sample alone may be off by.
constexpr double kPriorDeviation = 0.03;
constexpr double kMostSlowedNode = 1000;
// A collective that waits for nobody still takes some of its time.
constexpr double kLeastOfSampled = 0.002;

GraphFit::Sample::Member member_of(const GraphFit::Sample& sample, size_t index) {
  return index < sample.members.size() ? sample.members[index] : GraphFit::Sample::Member{};
}

}  // namespace

void GraphFit::add(Sample sample) {
  if (samples_.size() == kMaxSamples) samples_.pop_back();
  samples_.push_front(std::move(sample));
}

double GraphFit::mismatch(double length) const {
  double least = HUGE_VAL;
  for (const Sample& sample : samples_) least = std::min(least, std::abs(sample.length - length) / length);
  return least;
}

void GraphFit::predict(double length, const std::vector<Member>& members, std::vector<Part>& parts) const {
  std::array<double, kMaxSamples> weights{};
  double all = 0;
  for (size_t i = 0; i < samples_.size(); i++) {
    const double distance = square(std::log(samples_[i].length / length) / kAlike);
    all += weights[i] = std::pow(kWeightOfOlder, i) / square(1 + distance);
  }
  const auto mean = [&](auto value) {
    double sum = 0;
    for (size_t i = 0; i < samples_.size(); i++) sum += weights[i] / all * value(samples_[i]);
    return sum;
  };
  double concentration = 0;  // One over the effective number of samples.
  for (const double weight : weights) concentration += square(weight / all);

  const double usual = mean([](const Sample& sample) { return sample.length; });
  const double spread = mean([&](const Sample& sample) { return square(sample.length - usual); });
  const double prior = square(kAlike * usual);

  parts.assign(members.size(), {});
  double busy = 0;
  double elastic_busy = 0;
  double most_slowed = 0;
  // Sampling slows each node by about the same time, which can be much of a short one's.
  const auto slowed = [&](size_t k) { return std::min(members[k].nodes * kMostSlowedNode, parts[k].busy / 3); };
  for (size_t k = 0; k < parts.size(); k++) {
    busy += parts[k].busy = mean([&](const Sample& sample) { return member_of(sample, k).busy; });
    if (members[k].elastic) elastic_busy += parts[k].busy;
    most_slowed += slowed(k);
  }
  const double slowing = std::clamp(usual - length, 0.0, most_slowed);
  // A small change of the clock moves all members alike, but a collective varies more.
  const double common = std::clamp(length + slowing - usual, -kAlike * usual, elastic_busy > 0 ? 0 : kAlike * usual);
  const double excess = length + slowing - usual - common;
  // The time in which no node runs is predicted like a member's, and is then left out.
  const auto predict_one = [&](double sampled, double covariance, bool elastic) {
    const double expected_slope = elastic_busy == 0 ? sampled / usual : elastic ? sampled / elastic_busy : 0;
    const double slope = (covariance + prior * expected_slope) / (spread + prior);
    return std::max(sampled * (1 + common / usual) + slope * excess, sampled * kLeastOfSampled);
  };
  double predicted = 0;
  double idle_covariance = spread;
  for (size_t k = 0; k < parts.size(); k++) {
    Part& part = parts[k];
    if (part.busy == 0) continue;
    const auto deviation = [&](const Sample& sample) { return member_of(sample, k).busy - part.busy; };
    const double covariance = mean([&](const Sample& sample) { return deviation(sample) * (sample.length - usual); });
    const double variance = mean([&](const Sample& sample) { return square(deviation(sample)); });
    idle_covariance -= covariance;
    part.stretch = mean([&](const Sample& sample) { return member_of(sample, k).ns; }) / part.busy;
    // The excess may be any one member's, though it is seldom a small one's.
    const double suspicion = members[k].elastic ? 1 : std::min(1.0, 2 * std::sqrt(part.busy / usual));
    part.bias_ns = 2 * std::sqrt(concentration * (variance + square(concentration * kPriorDeviation * part.busy))) +
                   std::min(std::abs(excess) * suspicion, excess < 0 ? std::min(part.busy, length) : excess);
    const double kept = slowing == 0 ? 1 : 1 - slowed(k) / most_slowed * slowing / part.busy;
    predicted += part.busy = kept * predict_one(part.busy, covariance, members[k].elastic);
  }
  predicted += predict_one(std::max(0.0, usual - busy), idle_covariance, false);
  for (Part& part : parts) part.busy *= predicted > 0 ? length / predicted : 0;
}

}  // namespace gpuprof
