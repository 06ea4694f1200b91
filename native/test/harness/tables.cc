#include "test/harness/tables.h"

#include <fcntl.h>
#include <unistd.h>

namespace gpuprof::test {
namespace {

template <class Entries>
bool read_table(int file, const gpuprof_table& table, Entries& into) {
  into.resize(std::min<uint64_t>(table.count, table.capacity));
  const size_t bytes = into.size() * sizeof into[0];
  return table.entry_size == sizeof into[0] &&
         pread(file, into.data(), bytes, static_cast<off_t>(table.offset)) == static_cast<ssize_t>(bytes);
}

bool read_once(int file, Tables& into) {
  const gpuprof_table* tables = into.header.tables;
  gpuprof_header after{};
  // A writer that was killed midway leaves the sequence odd.
  const bool writer_gone = lockf(file, F_TEST, 0) == 0;
  return pread(file, &into.header, sizeof after, 0) == sizeof after && into.header.magic == GPUPROF_SEGMENT_MAGIC &&
         (writer_gone || into.header.sequence % 2 == 0) &&
         read_table(file, tables[GPUPROF_TABLE_DEVICES], into.devices) &&
         read_table(file, tables[GPUPROF_TABLE_KERNELS], into.kernels) &&
         read_table(file, tables[GPUPROF_TABLE_GRAPHS], into.graphs) &&
         read_table(file, tables[GPUPROF_TABLE_SLICES], into.slices) &&
         read_table(file, tables[GPUPROF_TABLE_NAMES], into.names) &&
         read_table(file, tables[GPUPROF_TABLE_SITES], into.sites) &&
         read_table(file, tables[GPUPROF_TABLE_IDLE_SAMPLES], into.idle_samples) &&
         read_table(file, tables[GPUPROF_TABLE_LAUNCHES], into.launches) &&
         read_table(file, tables[GPUPROF_TABLE_STEPS], into.steps) &&
         read_table(file, tables[GPUPROF_TABLE_EVENTS], into.events) &&
         read_table(file, tables[GPUPROF_TABLE_PROGRESS], into.progress) &&
         read_table(file, tables[GPUPROF_TABLE_TEXTS], into.texts) &&
         pread(file, &after, sizeof after, 0) == sizeof after && after.sequence == into.header.sequence;
}

}  // namespace

gpuprof_kernel Tables::sum(std::string_view name, bool in_graph) const {
  gpuprof_kernel total{};
  for (const gpuprof_kernel& row : kernels) {
    if ((row.graph != GPUPROF_NO_GRAPH) != in_graph) continue;
    if (!name.empty() && names.compare(row.name.offset, row.name.length, name) != 0) continue;
    total.timing.min_ns =
        total.timing.calls == 0 ? row.timing.min_ns : std::min(total.timing.min_ns, row.timing.min_ns);
    total.timing.max_ns = std::max(total.timing.max_ns, row.timing.max_ns);
    total.timing.calls += row.timing.calls;
    total.timing.total_ns += row.timing.total_ns;
    total.overlap_ns += row.overlap_ns;
    total.sampled_calls += row.sampled_calls;
    total.estimated_calls += row.estimated_calls;
    total.estimated_ns += row.estimated_ns;
    total.error.variance += row.error.variance;
    total.error.bias_ns += row.error.bias_ns;
    total.error.extrapolated_ns += row.error.extrapolated_ns;
  }
  return total;
}

gpuprof_graph Tables::all_graphs() const {
  gpuprof_graph total{};
  for (const gpuprof_graph& graph : graphs) {
    total.timing.calls += graph.timing.calls;
    total.timing.total_ns += graph.timing.total_ns;
    total.sampled_replays += graph.sampled_replays;
    total.untimed_replays += graph.untimed_replays;
  }
  return total;
}

uint64_t Tables::timeline_busy_ns() const {
  uint64_t total = 0;
  for (const gpuprof_slice& slice : slices) total += slice.row != GPUPROF_HOST_WAIT_ROW ? slice.ns : 0;
  return total;
}

Tables snapshot_of(Profile& profile, uint64_t now, bool last) {
  Snapshot snapshot;
  profile.snapshot(now, last, snapshot);
  return {snapshot.header,
          {snapshot.devices.begin(), snapshot.devices.end()},
          {snapshot.kernels.begin(), snapshot.kernels.end()},
          {snapshot.graphs.begin(), snapshot.graphs.end()},
          {snapshot.slices.fresh.begin(), snapshot.slices.fresh.end()},
          std::string(snapshot.names),
          {snapshot.sites.begin(), snapshot.sites.end()},
          {snapshot.idle_samples.fresh.begin(), snapshot.idle_samples.fresh.end()},
          std::string(snapshot.texts),
          {},
          {snapshot.steps.fresh.begin(), snapshot.steps.fresh.end()},
          {snapshot.events.fresh.begin(), snapshot.events.fresh.end()}};
}

Tables read_segment(const std::string& path) {
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0) return {};
  Tables tables;
  const bool whole = read_once(file, tables);
  close(file);
  return whole ? tables : Tables{};
}

}  // namespace gpuprof::test
