#pragma once

#include "core/attached.h"
#include "light/waits.h"

namespace gpuprof::light {

// Counts copies and memsets that the driver has accepted.
class TransferCount {
 public:
  TransferCount(const Driver& driver, Context& context) : driver_(driver), context_(context) {}

  gpuprof_copy_kind kind_of(const FlatCopy& copy) const;
  gpuprof_memory_kind kind_of(const Fill& fill) const;
  void add(gpuprof_copy_kind kind, uint64_t bytes);
  void add(gpuprof_memory_kind kind, uint64_t bytes) { count(context_.transfers.memsets[kind], bytes); }
  void add(const FlatCopy& copy) { add(kind_of(copy), copy.bytes); }
  void add(const FlatCopies& batch);
  void add(const Copy2D* copy);
  void add(const Copy3D* copy);
  void add(const Copies3D& batch);

  // The shape of the copies that were added, or null if they were empty. A batch goes by the kind of its largest.
  Shape* shape() const;

 private:
  struct Memory {
    MemoryType type;
    int device = -1;
    bool managed = false;
  };
  Memory resolve(Place place) const;
  uint64_t element_bytes(Handle array) const;
  void count(Transfers::Count& into, uint64_t bytes);

  const Driver& driver_;
  Context& context_;
  gpuprof_copy_kind main_kind_ = GPUPROF_COPY_OTHER;
  uint64_t largest_ = 0;
  uint64_t bytes_ = 0;
};

template <class What>
class TransferWatch : Submission {
 public:
  TransferWatch(Watching& watching, const Transfer<What>& transfer, bool per_thread)
      : Submission(watching, transfer.stream, per_thread),
        what_(transfer.what),
        wait_(watching, {GPUPROF_WAIT_COPY}, per_thread) {}

  void before() {
    if (locate()) prepare();
    if (!kFills) wait_.before();
  }
  void after(Result result) {
    if (!kFills) wait_.after(result);
    if (result == kSuccess && to_.context != nullptr) guarded([&] { count(); });
    close(result);
  }

 private:
  static constexpr bool kFills = std::is_same_v<What, Fill>;
  // The others are structures, whose kind is known only afterwards.
  static constexpr bool kFlat = kFills || std::is_same_v<What, FlatCopy>;

  // A step often ends with a copy that blocks. Before it the GPU still has work, and after it the GPU waits for us.
  void prepare() {
    Context& context = *to_.context;
    if constexpr (kFlat) kind_ = TransferCount(watching_.driver, context).kind_of(what_);
    if (!kFills && kind_ == GPUPROF_COPY_DEVICE_TO_HOST) add_checkpoint(watching_, to_.stream);
    trail_.next_draw();
    {
      const std::lock_guard<std::mutex> lock(context.mutex);
      Shape* like = context.last_structured_copy;
      if constexpr (kFlat) {
        like = work_.shape = &context.shapes.of_transfer(kFills ? Subject::kMemset : Subject::kCopy, kind_, what_.bytes);
      }
      if (watching_.times_kernels) like == nullptr ? time_anyway() : draw(*like);
      enter();
    }
    may_run_in_call_ = !kFills;
    open_bracket(0);
  }

  void count() {
    TransferCount counted(watching_.driver, *to_.context);
    if constexpr (kFlat) {
      counted.add(static_cast<decltype(counted.kind_of(what_))>(kind_), what_.bytes);
      if (what_.bytes == 0) work_.shape = nullptr;
    } else {
      counted.add(what_);
      work_.shape = counted.shape();
    }
  }

  const What what_;
  WaitWatch wait_;
  uint32_t kind_ = 0;
};

}  // namespace gpuprof::light
