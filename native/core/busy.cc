#include "core/busy.h"

#include "core/timing.h"

namespace gpuprof {

// Each stream's records are in order already, so merging those runs beats a general sort.
void BusyTime::sort_pending() {
  const auto earlier = [](const Interval& a, const Interval& b) { return a.span.start < b.span.start; };
  while (!sorted_) {
    Interval* out = scratch_.begin();
    size_t merges = 0;
    for (Interval* first = pending_.begin(); first != pending_.end(); merges++) {
      Interval* second = std::is_sorted_until(first, pending_.end(), earlier);
      Interval* end = std::is_sorted_until(second, pending_.end(), earlier);
      out = std::merge(first, second, second, end, out, earlier);
      first = end;
    }
    pending_.assign(scratch_.begin(), out);
    sorted_ = merges == 1;
  }
}

void BusyTime::begin_merge() {
  sort_pending();
  const uint64_t earliest = pending_[0].span.start;
  if (device_.first_ns == 0 || earliest < device_.first_ns) device_.first_ns = earliest;
  const Span* affected = first_ending_after(earliest);
  displaced_.assign(affected, stretches_.end());
  stretches_.resize(stretches_.size() - displaced_.size());
}

void BusyTime::retire(uint64_t settled, uint64_t forgotten) {
  count_gaps(settled);
  // Forgetting moves every remaining stretch, so wait until it is worth that.
  const auto old = static_cast<size_t>(first_ending_after(forgotten) - stretches_.begin());
  if (old > 1024 && old > stretches_.size() / 4) forget(old - 1);
}

void BusyTime::count_gaps(uint64_t until) {
  if (stretches_.empty()) return;
  const Span* after = std::max<const Span*>(first_ending_after(gaps_counted_until_), stretches_.begin() + 1);
  for (; after < stretches_.end() && after->start <= until; after++) {
    if (after->start <= gaps_counted_until_) continue;
    const uint64_t gap = after->start - after[-1].end;
    const int bucket = gap <= 1 ? 0 : 64 - __builtin_clzll(gap - 1);
    device_.gap_counts[std::min(bucket, GPUPROF_GAP_BUCKETS - 1)]++;
    add_call(device_.gaps, gap);
    gaps_counted_until_ = after->start;
  }
}

void BusyTime::forget(size_t count) {
  known_from_ = stretches_[count].start;
  count_gaps(known_from_);
  stretches_.assign(stretches_.begin() + count, stretches_.end());
}

uint64_t BusyTime::first_gap(uint64_t from, uint64_t length) const {
  for (const Span* next = first_ending_after(from); next != stretches_.end() && next->start < from + length; next++) {
    from = next->end;
  }
  return from;
}

}  // namespace gpuprof
