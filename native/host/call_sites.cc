#include "host/call_sites.h"

namespace gpuprof::host {

std::optional<TextId> CallSites::read_own(Occasion occasion) {
  if (!enabled_) return std::nullopt;
  const uint64_t began = now_ns(), worked = clock_.at(began);
  if (!budgets_[occasion].can_afford(worked)) return std::nullopt;
  std::unique_lock<std::mutex> lock(mutex_, std::defer_lock);
  if (occasion == kCapture) {
    lock.lock();
  } else if (!lock.try_lock()) {
    return std::nullopt;
  }
  thread_local Address own = 0;
  thread_local uint64_t missed_at = 0;
  const Address interpreter = python_.main_interpreter();
  const bool search = missed_at + kSecond < began;
  own = python_.thread_state(interpreter, pthread_self(), own, search);
  if (own == 0 && search) missed_at = began;
  const TextId site = own == 0 ? kNoText : texts_.intern(Texts::kCallSite, reader_.read(own).frames);
  // If the thread lost its CPU meanwhile, that was not our doing.
  budgets_[occasion].charge(std::min(now_ns() - began, kMillisecond), worked);
  return site;
}

}  // namespace gpuprof::host
