#pragma once

#include "core/profile.h"
#include "cuda/vendor.h"

namespace gpuprof::cuda {

// CUPTI's time, or 0 if it gave none, between two readings of the profile clock.
struct ClockReading {
  uint64_t before;
  uint64_t cupti;
  uint64_t after;
};

inline ClockReading read_clocks(const Vendor& vendor) {
  ClockReading reading{now_ns(), 0, 0};
  if (vendor.cuptiGetTimestamp(&reading.cupti) != kSuccess) reading.cupti = 0;
  reading.after = now_ns();
  return reading;
}

// Puts CUPTI's timestamps on the profile clock, and rejects impossible ones.
// CUPTI reads the wall clock, which can step.
class RecordClock {
 public:
  explicit RecordClock(uint64_t earliest) : earliest_(earliest) {}

  void synchronise(ClockReading reading);
  // A clock that steps at every reading runs at another rate, as when a profiler
  // has given CUPTI the processor's cycle counter. Its durations are not nanoseconds.
  bool unsteady() const { return unsteady_; }

  // Returns an empty span unless both ends lie between attaching and now.
  Span place(uint64_t start, uint64_t end) const {
    if (unsteady_ || start == 0 || end < start) return {};
    // A record made before the last step still bears the old clock's times.
    for (const uint64_t offset : {offset_, offset_before_step_}) {
      const Span span{start + offset, end + offset};
      if (span.start >= earliest_ && span.end <= latest_ && span.start <= span.end) return span;
    }
    return {};
  }

 private:
  uint64_t earliest_;
  uint64_t latest_ = 0;
  uint64_t offset_ = 0;
  uint64_t offset_before_step_ = 0;
  uint64_t stepped_at_ = 0;  // 0 once the clock has kept time since.
  bool unsteady_ = false;
};

// Folds CUPTI's activity records into a profile.
class RecordFolder {
 public:
  // With `nodes_apart`, a graph's nodes count as if each had been launched alone.
  RecordFolder(Profile::Batch& batch, const RecordClock& clock, bool nodes_apart)
      : batch_(batch), clock_(clock), nodes_apart_(nodes_apart) {}

  void fold(const Record& record);

 private:
  template <class Timed>
  bool admit(const Timed& record, Span& span);
  template <class Timed>
  bool stands_alone(const Timed& record, NameId name, Span& span);
  template <class Copy>
  void fold_copy(const Copy& copy);

  Profile::Batch& batch_;
  const RecordClock& clock_;
  const bool nodes_apart_;
};

}  // namespace gpuprof::cuda
