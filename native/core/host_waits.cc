#include "core/host_waits.h"

#include <algorithm>

namespace gpuprof {

HostWaits::HostWaits(uint64_t bucket_ns) : bucket_ns_(bucket_ns) {
  free_.reserve(kMaxWaiters);
  for (Ticket ticket = kMaxWaiters; ticket > 0; ticket--) free_.push_back(ticket - 1);
  slices_.reserve(kMaxSlices);
}

HostWaits::Ticket HostWaits::begin(gpuprof_wait_kind kind, uint64_t now) {
  const std::lock_guard<std::mutex> lock(mutex_);
  if (free_.empty()) return kNoTicket;
  const Ticket ticket = free_.back();
  free_.pop_back();
  waiters_[ticket] = {now, now, kind};
  advance(now);
  return ticket;
}

void HostWaits::end(Ticket ticket, uint64_t now) {
  if (ticket >= kMaxWaiters) return;
  const std::lock_guard<std::mutex> lock(mutex_);
  Waiter& waiter = waiters_[ticket];
  if (waiter.start == 0) return;
  now = advance(now);
  if (count_until(waiter, now)) {
    gpuprof_timing& timing = totals_.kinds[waiter.kind];
    const uint64_t ns = waiter.counted_until - waiter.start;
    timing.min_ns = timing.calls == 0 ? ns : std::min(timing.min_ns, ns);
    timing.max_ns = std::max(timing.max_ns, ns);
    timing.calls++;
  }
  waiter.start = 0;
  free_.push_back(ticket);
  // A long wait is counted before the stretches that it covers are forgotten.
  if (++ended_ % (kMaxStretches / 2) == 0) count_ongoing(now);
}

// A thread reads the clock before it takes the lock, and may be overtaken in between.
uint64_t HostWaits::advance(uint64_t now) { return latest_ = std::max(latest_, now); }

void HostWaits::count_ongoing(uint64_t now) {
  for (Waiter& waiter : waiters_) {
    if (waiter.start != 0) count_until(waiter, now);
  }
}

HostWaits::Reading HostWaits::collect(uint64_t now, std::vector<gpuprof_slice>& slices) {
  slices.reserve(kMaxSlices);
  const std::lock_guard<std::mutex> lock(mutex_);
  count_ongoing(advance(now));
  slices.assign(slices_.begin(), slices_.end());
  slices_.clear();
  return {totals_, {first_, latest_}};
}

// Returns false for a copy that has not blocked.
bool HostWaits::count_until(Waiter& waiter, uint64_t now) {
  const Span span{waiter.counted_until, now};
  if (waiter.kind == GPUPROF_WAIT_COPY && span.end - waiter.start < kBlockingCopyNs) return false;
  totals_.kinds[waiter.kind].total_ns += span.length();
  waiter.counted_until = span.end;
  if (waiter.kind != GPUPROF_WAIT_STREAM_ON_EVENT) add_to_union(span);
  return true;
}

// Waits are reported as they end, so a new one can only swallow the latest stretches.
void HostWaits::add_to_union(Span span) {
  if (first_ == 0 || span.start < first_) first_ = span.start;
  span.start = std::max(span.start, known_from_);
  Span merged = span;
  uint64_t uncovered_until = span.end;
  while (newest_ > oldest_ && stretch(newest_ - 1).end >= span.start) {
    const Span last = stretch(--newest_);
    add_slices({last.end, uncovered_until});
    uncovered_until = last.start;
    merged = {std::min(merged.start, last.start), std::max(merged.end, last.end)};
  }
  add_slices({span.start, uncovered_until});
  if (newest_ - oldest_ == kMaxStretches) known_from_ = stretch(oldest_++).end;
  if (merged.start < merged.end) stretch(newest_++) = merged;
}

void HostWaits::add_slices(Span span) {
  for_each_bucket(span, bucket_ns_, [&](uint64_t bucket, uint64_t ns) {
    totals_.any_thread_ns += ns;
    if (!slices_.empty() && slices_.back().bucket_start_ns == bucket) {
      slices_.back().ns += static_cast<uint32_t>(ns);
    } else if (slices_.size() < kMaxSlices) {
      slices_.push_back({bucket, GPUPROF_HOST_WAIT_ROW, static_cast<uint32_t>(ns)});
    }
  });
}

}  // namespace gpuprof
