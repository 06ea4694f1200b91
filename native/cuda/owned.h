#pragma once

#include <atomic>
#include <memory>

#include "cuda/vendor.h"

namespace gpuprof::cuda {

// While one lives, this thread's driver calls are ours: our callbacks ignore them,
// and they cannot spoil a capture on another thread.
class OwnCalls {
 public:
  explicit OwnCalls(const Vendor& vendor) : vendor_(vendor) {
    if (depth()++ == 0) exchanged_ = vendor_.cuThreadExchangeStreamCaptureMode(&mode_) == kSuccess;
  }
  ~OwnCalls() {
    if (exchanged_) vendor_.cuThreadExchangeStreamCaptureMode(&mode_);
    depth()--;
  }
  OwnCalls(const OwnCalls&) = delete;
  OwnCalls& operator=(const OwnCalls&) = delete;

  static bool active() { return depth() != 0; }

 private:
  static int& depth() {
    thread_local int value = 0;
    return value;
  }

  const Vendor& vendor_;
  uint32_t mode_ = kCaptureRelaxed;
  bool exchanged_ = false;
};

// A driver object of ours. Let go of the last reference with no lock held, since that calls the driver.
class Owned {
 public:
  using Destroy = Result (*)(Handle);

  // `weight` counts in `*total` for as long as the object lives.
  Owned(const Vendor& vendor, Handle handle, Destroy destroy, std::atomic<size_t>* total = nullptr, size_t weight = 0)
      : vendor_(vendor), handle_(handle), destroy_(destroy), total_(total), weight_(weight) {
    if (total_ != nullptr) *total_ += weight_;
  }
  ~Owned() {
    if (total_ != nullptr) *total_ -= weight_;
    if (abandoned_) return;
    const OwnCalls own(vendor_);
    destroy_(handle_);
  }
  Owned(const Owned&) = delete;
  Owned& operator=(const Owned&) = delete;

  // What must live as long as the object does.
  std::shared_ptr<void> attached;

  Handle handle() const { return handle_; }
  size_t weight() const { return weight_; }
  // An object that may have gone with its context is not destroyed, unless the context proves to live on.
  void abandon() { abandoned_ = true; }
  void reclaim() { abandoned_ = false; }

 private:
  const Vendor& vendor_;
  Handle handle_;
  Destroy destroy_;
  std::atomic<size_t>* total_;
  size_t weight_;
  std::atomic<bool> abandoned_{false};
};

using Shared = std::shared_ptr<Owned>;

}  // namespace gpuprof::cuda
