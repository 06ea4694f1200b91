#include "core/session.h"

#include <unistd.h>

#include "core/process_tags.h"
#include "core/text.h"

namespace gpuprof {
namespace {

constexpr const char* kFolderVariable = "GPUPROF_SEGMENT_DIR";

uint64_t bucket_ns() {
  return static_cast<uint64_t>(number_variable("GPUPROF_TIMELINE_BUCKET_MS", 10, 1000, 100)) * kMillisecond;
}

}  // namespace

std::string_view Session::directory() { return Folder::path_by(kFolderVariable); }

void Session::set_state(gpuprof_header& header, bool unavailable, std::string_view reason) {
  header.state = unavailable ? GPUPROF_STATE_UNAVAILABLE : reason.empty() ? GPUPROF_STATE_OK : GPUPROF_STATE_DEGRADED;
  set_text(header.reason, reason);
}

void Session::set_held_up(gpuprof_header& header, bool held_up) {
  if (!held_up || (header.flags & GPUPROF_FLAG_UNOBSERVED) != 0) {
    header.work_until_ns = 0;
  } else if (header.work_until_ns == 0) {
    header.work_until_ns = header.published_ns;
  }
}

Session::Session(gpuprof_backend backend) : profile_(bucket_ns()), file_(Folder(kFolderVariable), start_ns_) {
  gpuprof_header& header = snapshot_.header;
  header.backend = backend;
  header.pid = static_cast<uint32_t>(getpid());
  header.start_ns = start_ns_;
  set_text(header.tags, process_tags(file_.folder()));
}

bool Session::start(Describe describe) {
  describe_ = std::move(describe);
  return publisher_.start("gpuprof-write", kSecond / 2, [this](bool last) { publish(last); });
}

void Session::publish(bool last) {
  gpuprof_header& header = snapshot_.header;
  const uint64_t now = now_ns();
  // Engines rename their workers.
  if (const std::string name = name_.read(); name.size() > 1)
    set_text(header.process_name, std::string_view(name).substr(0, name.size() - 1));
  const uint64_t wall_offset = read_clock(CLOCK_REALTIME) - now_ns();
  const bool unnamed = awaits_devices_;
  profile_.snapshot(now, last, snapshot_);
  if (unnamed && !last && !snapshot_.devices.empty()) return;
  header.published_wall_ns = header.published_ns + wall_offset;
  describe_(header);
  if (last) header.flags |= GPUPROF_FLAG_ENDED;
  // Counters are cumulative, so a write that fails is made good by the next.
  // Meanwhile the reader reports the segment as stale.
  file_.write(snapshot_);
}

}  // namespace gpuprof
