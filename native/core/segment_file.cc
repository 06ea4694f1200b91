#include "core/segment_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstddef>

namespace gpuprof {
namespace {

template <class Entry>
constexpr gpuprof_table table_after(gpuprof_table previous, uint32_t capacity) {
  return {previous.offset + uint64_t{previous.entry_size} * previous.capacity, 0, sizeof(Entry), capacity};
}

constexpr gpuprof_table kHeader{0, 0, 4096, 1};
constexpr gpuprof_table kDevices = table_after<gpuprof_device>(kHeader, GPUPROF_MAX_DEVICES);
constexpr gpuprof_table kGraphs = table_after<gpuprof_graph>(kDevices, GPUPROF_MAX_GRAPHS);
constexpr gpuprof_table kSlices = table_after<gpuprof_slice>(kGraphs, GPUPROF_MAX_SLICES);
constexpr gpuprof_table kKernels = table_after<gpuprof_kernel>(kSlices, GPUPROF_MAX_KERNELS);
constexpr gpuprof_table kSites = table_after<gpuprof_site>(kKernels, GPUPROF_MAX_SITES);
constexpr gpuprof_table kIdleSamples = table_after<gpuprof_idle_sample>(kSites, GPUPROF_MAX_IDLE_SAMPLES);
constexpr gpuprof_table kProgress = table_after<gpuprof_progress>(kIdleSamples, GPUPROF_MAX_DEVICES);
constexpr gpuprof_table kLaunches = table_after<gpuprof_launch>(kProgress, GPUPROF_MAX_LAUNCHES);
constexpr gpuprof_table kSteps = table_after<gpuprof_step>(kLaunches, GPUPROF_MAX_STEPS);
constexpr gpuprof_table kEvents = table_after<gpuprof_event>(kSteps, GPUPROF_MAX_EVENTS);
constexpr gpuprof_table kTexts = table_after<char>(kEvents, GPUPROF_MAX_TEXT_BYTES);
// It comes last, so the file's length tells whether it has been cut.
constexpr gpuprof_table kNames = table_after<char>(kTexts, GPUPROF_MAX_NAMES* GPUPROF_MAX_NAME_BYTES);
static_assert(sizeof(gpuprof_header) <= kHeader.entry_size);

}  // namespace

bool SegmentFile::ensure_open() {
  const auto status = file_.status();
  const bool is_open = status && status->st_nlink > 0;
  if (!is_open || static_cast<uint64_t>(status->st_size) < kNames.offset + names_written_) {
    names_written_ = texts_written_ = launches_written_ = 0;
  }
  if (is_open) return true;
  if (!folder_.open_file(path_, file_)) return false;
  struct flock alive {};
  alive.l_type = F_WRLCK;
  fcntl(file_.number(), F_SETLK, &alive);
  return true;
}

bool SegmentFile::write_at(uint64_t offset, const void* data, size_t size) const {
  const auto* bytes = static_cast<const char*>(data);
  for (size_t done = 0; done < size;) {
    const ssize_t wrote = pwrite(file_.number(), bytes + done, size - done, static_cast<off_t>(offset + done));
    if (wrote <= 0) return false;
    done += static_cast<size_t>(wrote);
  }
  return true;
}

bool SegmentFile::write_tables(const Snapshot& snapshot, gpuprof_header& header) {
  const auto describe = [&](gpuprof_table_id id, gpuprof_table table, uint64_t count) {
    table.count = count;
    header.tables[id] = table;
  };
  const auto write_whole = [&](gpuprof_table_id id, const gpuprof_table& table, const auto& entries) {
    describe(id, table, entries.size());
    return write_at(table.offset, entries.begin(), entries.size() * table.entry_size);
  };

  const auto write_added = [&](gpuprof_table_id id, const gpuprof_table& table, std::string_view text, auto& written) {
    if (!write_at(table.offset + written, text.data() + written, text.size() - written)) return false;
    written = text.size();
    describe(id, table, written / table.entry_size);
    return true;
  };
  const auto write_ring = [&](gpuprof_table_id id, const gpuprof_table& table, const auto& ring) {
    describe(id, table, ring.count);
    const size_t count = ring.fresh.size();
    const size_t first = (ring.count - count) % table.capacity;
    const size_t before_wrap = std::min(count, table.capacity - first);
    return write_at(table.offset + first * table.entry_size, ring.fresh.begin(), before_wrap * table.entry_size) &&
           write_at(table.offset, ring.fresh.begin() + before_wrap, (count - before_wrap) * table.entry_size);
  };

  return write_added(GPUPROF_TABLE_NAMES, kNames, snapshot.names, names_written_) &&
         write_added(GPUPROF_TABLE_TEXTS, kTexts, snapshot.texts, texts_written_) &&
         write_added(GPUPROF_TABLE_LAUNCHES, kLaunches, snapshot.launches, launches_written_) &&
         write_ring(GPUPROF_TABLE_STEPS, kSteps, snapshot.steps) &&
         write_ring(GPUPROF_TABLE_EVENTS, kEvents, snapshot.events) &&
         write_ring(GPUPROF_TABLE_SLICES, kSlices, snapshot.slices) &&
         write_ring(GPUPROF_TABLE_IDLE_SAMPLES, kIdleSamples, snapshot.idle_samples) &&
         write_whole(GPUPROF_TABLE_DEVICES, kDevices, snapshot.devices) &&
         write_whole(GPUPROF_TABLE_GRAPHS, kGraphs, snapshot.graphs) &&
         write_whole(GPUPROF_TABLE_KERNELS, kKernels, snapshot.kernels) &&
         write_whole(GPUPROF_TABLE_SITES, kSites, snapshot.sites) &&
         write_whole(GPUPROF_TABLE_PROGRESS, kProgress, snapshot.progress);
}

int SegmentFile::write(Snapshot& snapshot) {
  if (!ensure_open()) return errno;
  gpuprof_header header = snapshot.header;
  header.magic = GPUPROF_SEGMENT_MAGIC;
  header.version = GPUPROF_SEGMENT_VERSION;
  header.header_size = sizeof header;
  header.sequence = ++sequence_;
  const uint64_t done = ++sequence_;
  // A reader can see part of a write, so the sequence turns even only after the whole header is there.
  constexpr size_t kSequence = offsetof(gpuprof_header, sequence);
  const bool written = write_at(kSequence, &header.sequence, sizeof header.sequence) &&
                       write_tables(snapshot, header) && write_at(0, &header, sizeof header) &&
                       write_at(kSequence, &done, sizeof done);
  if (!written) return errno;
  snapshot.slices.written = snapshot.slices.count;
  snapshot.idle_samples.written = snapshot.idle_samples.count;
  snapshot.steps.written = snapshot.steps.count;
  snapshot.events.written = snapshot.events.count;
  return 0;
}

}  // namespace gpuprof
