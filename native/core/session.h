#pragma once

#include <functional>
#include <string>

#include "core/proc_file.h"
#include "core/profile.h"
#include "core/segment_file.h"
#include "core/worker.h"

namespace gpuprof {

// A process's profile, and the thread that keeps its segment up to date. That
// thread calls no vendor library, so the segment stays fresh when one of them hangs.
class Session {
 public:
  // Fills in the back end's part of the header: its state, modes and library.
  using Describe = std::function<void(gpuprof_header&)>;

  // Where segments go; empty if this process is not to be profiled.
  static std::string_view directory();

  // With no reason, the state is OK.
  static void set_state(gpuprof_header& header, bool unavailable, std::string_view reason);

  // While the vendor's library holds records back, the time that passes is not known to be idle.
  static void set_held_up(gpuprof_header& header, bool held_up);

  explicit Session(gpuprof_backend backend);

  bool start(Describe describe);
  // Meanwhile no work is published, since a reader would take the GPU for another once it had its UUID.
  void set_awaits_devices(bool awaits) { awaits_devices_ = awaits; }
  bool awaits_devices() const { return awaits_devices_; }
  void publish_soon() { publisher_.wake(); }
  // Writes the last snapshot, waiting a bounded time for it.
  void finish() { publisher_.finish(kSecond); }

  Profile& profile() { return profile_; }
  uint64_t start_ns() const { return start_ns_; }

 private:
  void publish(bool last);

  const uint64_t start_ns_ = now_ns();
  Profile profile_;
  Snapshot snapshot_;
  SegmentFile file_;
  ProcFile name_{"/proc/self/comm"};
  Describe describe_;
  std::atomic<bool> awaits_devices_{false};
  Worker publisher_;
};

}  // namespace gpuprof
