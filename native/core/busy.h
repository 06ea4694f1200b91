#pragma once

#include <algorithm>

#include "core/clock.h"
#include "core/fixed_array.h"
#include "gpuprof/segment.h"

namespace gpuprof {

// The union of the intervals in which one device worked.
//
// Records arrive in no set order, so intervals are gathered, sorted, and merged
// into the recent stretches of busy time. Where two overlap, the time belongs to
// the one that began first, or to the one that was merged first.
class BusyTime {
 public:
  static constexpr size_t kMaxPending = 16384;
  // About a second of the fastest launch rate seen, which is several flushes.
  static constexpr size_t kMaxStretches = 262144;

  explicit BusyTime(gpuprof_device& device) : device_(device) {}

  bool full() const { return pending_.full(); }

  void add(Span span, uint32_t owner) {
    if (!pending_.empty() && span.start < pending_.back().span.start) sorted_ = false;
    pending_.push_back({span, owner});
  }

  // Merges what was added. Calls sink.busy(owner, span) for each part of an interval
  // that was idle until now and sink.overlap(owner, ns) for the rest of it.
  // Returns how many intervals began before the stretches that are still known.
  template <class Sink>
  uint64_t merge(Sink& sink);

  // Counts the gaps that ended by `settled`, and forgets stretches that ended by `forgotten`.
  void retire(uint64_t settled, uint64_t forgotten);

  uint64_t latest_end() const { return stretches_.empty() ? 0 : stretches_.end()[-1].end; }

  // The start of the first idle stretch after `from` that lasts at least `length`.
  uint64_t first_gap(uint64_t from, uint64_t length) const;

 private:
  struct Interval {
    Span span;
    uint32_t owner;
  };

  const Span* first_ending_after(uint64_t time) const {
    return std::partition_point(stretches_.begin(), stretches_.end(), [&](const Span& s) { return s.end <= time; });
  }
  void append(Span span) {
    if (!stretches_.empty() && span.start <= stretches_.back().end) {
      stretches_.back().end = std::max(stretches_.back().end, span.end);
    } else {
      stretches_.push_back(span);
    }
  }
  void sort_pending();
  void begin_merge();
  void count_gaps(uint64_t until);
  void forget(size_t count);

  gpuprof_device& device_;
  FixedArray<Interval> pending_{kMaxPending};
  FixedArray<Interval> scratch_{kMaxPending};
  FixedArray<Span> stretches_{kMaxStretches + kMaxPending};  // Sorted and disjoint.
  FixedArray<Span> displaced_{kMaxStretches};                // The stretches that a merge passes through.
  bool sorted_ = true;
  uint64_t known_from_ = 0;
  uint64_t gaps_counted_until_ = 0;
};

template <class Sink>
uint64_t BusyTime::merge(Sink& sink) {
  if (pending_.empty()) return 0;
  begin_merge();
  uint64_t late = 0;
  const Span* next = displaced_.begin();
  for (const auto& [span, owner] : pending_) {
    while (next != displaced_.end() && next->start <= span.start) append(*next++);
    if (span.start < known_from_) late++;
    uint64_t busy = 0;
    for (;;) {
      const uint64_t from = std::max({span.start, known_from_, stretches_.empty() ? 0 : stretches_.back().end});
      const bool interrupted = next != displaced_.end() && next->start < span.end;
      const uint64_t to = interrupted ? next->start : span.end;
      if (from < to) {
        append({from, to});
        sink.busy(owner, Span{from, to});
        busy += to - from;
      }
      if (!interrupted) break;
      append(*next++);
    }
    if (busy != span.length()) sink.overlap(owner, span.length() - busy);
    if (span.end >= device_.last_ns) {
      device_.last_ns = span.end;
      device_.last_row = owner < GPUPROF_MAX_KERNELS ? owner : GPUPROF_REPLAY_ROW;
    }
    device_.busy_ns += busy;
    device_.kernel_ns += span.length();
  }
  while (next != displaced_.end()) append(*next++);
  pending_.resize(0);
  if (stretches_.size() > kMaxStretches) forget(kMaxStretches / 4);
  return late;
}

}  // namespace gpuprof
