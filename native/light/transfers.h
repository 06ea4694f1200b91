#pragma once

#include "light/launches.h"

namespace gpuprof::light {

class WaitWatch {
 public:
  WaitWatch(Watching& watching, gpuprof_wait_kind kind) : waits_(watching.profile.waits()), kind_(kind) {}

  void before() { ticket_ = waits_.begin(kind_, now_ns()); }
  void after(Result /*result*/) { waits_.end(ticket_, now_ns()); }

 private:
  HostWaits& waits_;
  const gpuprof_wait_kind kind_;
  HostWaits::Ticket ticket_ = HostWaits::kNoTicket;
};

// Counts copies and memsets that the driver has accepted. Their time on the GPU is not measured.
class TransferCount {
 public:
  TransferCount(const Driver& driver, Context& context) : driver_(driver), context_(context) {}

  gpuprof_copy_kind kind_of(const FlatCopy& copy) const;
  void add(gpuprof_copy_kind kind, uint64_t bytes) { count(context_.transfers.copies[kind], bytes); }
  void add(const FlatCopy& copy) { add(kind_of(copy), copy.bytes); }
  void add(const FlatCopies& batch);
  void add(const Copy2D* copy);
  void add(const Copy3D* copy);
  void add(const Copies3D& batch);
  void add(const Fill& fill);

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
};

template <class What>
class TransferWatch {
 public:
  TransferWatch(Watching& watching, const Transfer<What>& transfer, bool per_thread)
      : watching_(watching), transfer_(transfer), per_thread_(per_thread), wait_(watching, GPUPROF_WAIT_COPY) {}

  void before() {
    to_ = Destination(watching_, transfer_.stream, per_thread_);
    // A step often ends with a copy that blocks. Before it the GPU still has work, and after it the GPU waits for us.
    if constexpr (std::is_same_v<What, FlatCopy>) {
      if (to_.context != nullptr) kind_ = TransferCount(watching_.driver, *to_.context).kind_of(transfer_.what);
    }
    if (!std::is_same_v<What, Fill>) wait_.before();
  }
  void after(Result result) {
    wait_.after(result);
    if (result != kSuccess || to_.captured) return;
    if (to_.context == nullptr) {
      watching_.unseen++;
    } else if constexpr (std::is_same_v<What, FlatCopy>) {
      TransferCount(watching_.driver, *to_.context).add(kind_, transfer_.what.bytes);
    } else {
      TransferCount(watching_.driver, *to_.context).add(transfer_.what);
    }
  }

 private:
  Watching& watching_;
  const Transfer<What> transfer_;
  const bool per_thread_;
  WaitWatch wait_;
  Destination to_;
  gpuprof_copy_kind kind_ = GPUPROF_COPY_OTHER;
};

}  // namespace gpuprof::light
