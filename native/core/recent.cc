#include "core/recent.h"

#include <map>

namespace gpuprof {
namespace {

template <class Sums>
auto largest(const Sums& sums) {
  return std::max_element(sums.begin(), sums.end(), [](const auto& a, const auto& b) { return a.second < b.second; });
}

}  // namespace

Recent::Idle Recent::leading_idle(uint32_t device, Span span) const {
  std::map<uint8_t, uint64_t> causes;
  idle.for_each_in(device, span, [&](const gpuprof_idle_sample& sample) { causes[sample.cause] += sample.ns; });
  if (causes.empty()) return {};
  const auto cause = static_cast<gpuprof_idle_cause>(largest(causes)->first);
  std::map<std::pair<uint32_t, uint32_t>, uint64_t> stacks;
  idle.for_each_in(device, span, [&](const gpuprof_idle_sample& sample) {
    if (sample.cause == cause) stacks[{sample.stack.offset, sample.stack.length}] += sample.ns;
  });
  const auto [offset, length] = largest(stacks)->first;
  return {cause, causes[cause], {offset, length}};
}

Recent::Work Recent::work_in(uint32_t device, Span span) const {
  Work work;
  std::map<Row, uint64_t> kernels;
  uint64_t reached = span.start;
  time.for_each_in(device, span, [&](const BusyTime::Interval& each) {
    const Span inside{std::max(each.span.start, span.start), std::min(each.span.end, span.end)};
    work.busy_ns += inside.end - std::min(std::max(inside.start, reached), inside.end);
    reached = std::max(reached, inside.end);
    if (each.owner < DeviceTime::kFirstGraph) kernels[each.owner] += inside.length();
  });
  if (kernels.empty()) return work;
  const auto [row, ns] = *largest(kernels);
  if (name(counters.kernels[row].name) == GPUPROF_NAME_UNATTRIBUTED) return work;
  return {work.busy_ns, counters.kernels[row].name, ns};
}

uint64_t Recent::end_of_work(uint32_t device, Span span, uint64_t pause_ns) const {
  if (span.end <= span.start) return span.start;
  uint64_t end = span.start;
  bool paused = false;
  time.for_each_in(device, span, [&](const BusyTime::Interval& each) {
    const uint64_t gap = each.span.start - std::min(each.span.start, end);
    paused = paused || (gap >= pause_ns && gap >= pause_ns + waits.time_in({end, each.span.start}));
    if (!paused) end = std::max(end, each.span.end);
  });
  return std::min(end, span.end);
}

}  // namespace gpuprof
