#include "light/spell.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <charconv>
#include <cstring>
#include <utility>

#include "core/text.h"
#include "cuda/cupti_leak.h"

namespace gpuprof::light {
namespace {

// Kernels that were launched in the spell may run for this long after it.
constexpr uint64_t kLastRecordsWithin = 5 * kSecond;
constexpr uint64_t kLongestSpell = 3600 * kSecond;
// Before CUPTI 13.3, the copies and memsets of a graph leak memory unless they are traced along with its kernels.
constexpr cuda::Activity kTransfers[] = {cuda::kCopies, cuda::kPeerCopies, cuda::kMemsets};

void ignore_call(void* /*user*/, uint32_t /*domain*/, cuda::CallbackId /*id*/, const void* /*data*/) {}

}  // namespace

Spell::Spell(Session& session, Watching& watching, cuda::BufferRequest request, cuda::BufferComplete complete)
    : session_(session),
      watching_(watching),
      on_request_(request),
      on_complete_(complete),
      request_path_(std::string(Session::directory()) + "/" GPUPROF_SPELL_REQUEST),
      clock_(session.start_ns()) {}

// Returns 0 unless our own user has asked.
uint64_t Spell::requested_until() const {
  const int file = open(request_path_.c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
  if (file < 0) return 0;
  struct stat status {};
  char text[24];
  const bool ours = fstat(file, &status) == 0 && S_ISREG(status.st_mode) && status.st_uid == geteuid() &&
                    status.st_nlink == 1 && (status.st_mode & (S_IWGRP | S_IWOTH)) == 0;
  const ssize_t length = ours ? read(file, text, sizeof text) : 0;
  close(file);
  uint64_t until = 0;
  if (length > 0) std::from_chars(text, text + length, until);
  return until;
}

void Spell::tick(bool last) {
  const uint64_t asked = last ? 0 : requested_until();
  // Once a request is seen, no step of the wall clock shortens or prolongs it.
  if (std::exchange(asked_, asked) != asked) {
    const uint64_t wall = read_clock(CLOCK_REALTIME);
    due_ = wall < asked && asked - wall <= kLongestSpell ? now_ns() + (asked - wall) : 0;
  }
  const bool wanted = now_ns() < due_;
  if (watching_.traced && (!wanted || watching_.graphs.has_seen_conditionals())) {
    end();
  } else if (wanted && asked != state_.request) {
    const std::string problem = watching_.traced ? "" : begin();
    const std::lock_guard<std::mutex> lock(mutex_);
    state_.request = asked;
    set_text(state_.refusal, problem);
    session_.publish_soon();
  }
  if (watching_.traced || now_ns() < flush_until_) flush();
  // The subscription is what keeps other profilers from taking our records, so it outlasts them.
  if (vendor_.subscriber != nullptr && !watching_.traced && now_ns() >= flush_until_ && !last) {
    vendor_.cuptiUnsubscribe(std::exchange(vendor_.subscriber, nullptr));
  }
}

std::string Spell::begin() {
  if (watching_.graphs.has_seen_conditionals()) {
    return "it has graphs with conditional nodes, and CUPTI can crash a process when it traces their kernels";
  }
  if (!bound_) {
    std::string problem = vendor_.bind_driver(real_driver());
    if (problem.empty()) problem = vendor_.bind_cupti();
    if (!problem.empty()) return problem;
    bound_ = true;
  }
  // Attaching changes how the driver builds and launches graphs, so none of that may be half done.
  watching_.shortcuts.end_replays();
  const cuda::GraphGate::Stay stay(watching_.graphs.gate(), watching_.graphs.gate().enter_alone());
  if (vendor_.subscriber == nullptr) {
    if (std::string problem = vendor_.subscribe(ignore_call); !problem.empty()) return problem;
  }
  buffers_.set_policy(vendor_.arrange_buffers());
  Result result = vendor_.cuptiActivityRegisterCallbacks(on_request_, on_complete_);
  if (result == kSuccess) {
    for (const cuda::Activity kind : kTransfers) vendor_.cuptiActivityEnable(kind);
    // Last, since a kernel that is launched between this and `traced` is both measured and estimated.
    result = vendor_.cuptiActivityEnable(cuda::kKernels);
  }
  if (result != kSuccess) {
    for (const cuda::Activity kind : kTransfers) vendor_.cuptiActivityDisable(kind);
    return "CUPTI " + vendor_.release() + " refuses to trace: " + vendor_.explain(result);
  }
  cuda::CuptiLeak::on_attach(vendor_.version);
  measuring_from_ = now_ns();
  watching_.traced = true;
  watching_.shortcuts.forget();
  watching_.graphs.pause(true);
  const std::lock_guard<std::mutex> lock(mutex_);
  state_.start_ns = measuring_from_;
  state_.end_ns = 0;
  library_path_ = vendor_.path;
  library_version_ = vendor_.release();
  return "";
}

void Spell::end() {
  const cuda::GraphGate::Stay stay(watching_.graphs.gate(), watching_.graphs.gate().enter_alone());
  watching_.traced = false;
  const uint64_t ended = now_ns();
  vendor_.cuptiActivityDisable(cuda::kKernels);
  for (const cuda::Activity kind : kTransfers) vendor_.cuptiActivityDisable(kind);
  watching_.graphs.pause(false);
  flush_until_ = ended + kLastRecordsWithin;
  const std::lock_guard<std::mutex> lock(mutex_);
  state_.end_ns = ended;
}

void Spell::flush() {
  vendor_.cuptiActivityFlushAll(0);
  size_t dropped = 0;
  if (vendor_.cuptiActivityGetNumDroppedRecords(nullptr, 0, &dropped) == kSuccess) {
    Profile::Batch(session_.profile()).records().dropped += dropped;
  }
}

void Spell::on_buffer_complete(uint8_t* buffer, size_t used) {
  const ClockReading reading = cuda::read_clocks(vendor_);
  {
    Profile::Batch batch(session_.profile());
    clock_.synchronise(reading);
    for (cuda::Record* record = nullptr;
         used != 0 && vendor_.cuptiActivityGetNextRecord(buffer, used, &record) == kSuccess;) {
      if (record->kind != cuda::kKernels) continue;
      const auto& kernel = reinterpret_cast<const cuda::KernelRecord&>(*record);
      if (kernel.name != nullptr && strcmp(kernel.name, Padding::kName) == 0) continue;
      const Span span = kernel.device < GPUPROF_MAX_DEVICES ? clock_.place(kernel.start, kernel.end) : Span{};
      batch.records().seen++;
      if (span.end == 0) {
        batch.records().invalid++;
      } else if (measuring_from_ != 0 && span.start >= measuring_from_) {
        batch.add_kernel_time(batch.name(kernel.name), kernel.device, span, Profile::Batch::kMeasured);
      }
    }
  }
  buffers_.take_back(buffer);
}

void Spell::describe(gpuprof_header& header) const {
  const std::lock_guard<std::mutex> lock(mutex_);
  header.spell = state_;
  header.leaked_bytes = cuda::CuptiLeak::bytes();
  set_text(header.library_path, library_path_);
  set_text(header.library_version, library_version_);
}

}  // namespace gpuprof::light
