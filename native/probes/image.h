#pragma once

#include <string_view>
#include <vector>

#include "gpuprof/probe.h"
#include "probes/format.h"

namespace gpuprof::probes {

constexpr uint64_t cells_of(uint64_t kind) {
  return GPUPROF_FIRST_BUCKET_ + (kind == GPUPROF_HISTOGRAM_ ? GPUPROF_BUCKETS_ : 0);
}

// The memory that format.h describes. It keeps its address for ever. One thread at a time may change it.
class Image {
 public:
  // Makes the memory. In a forked child it replaces the parent's, keeping the probes and none of their values,
  // and calls only what is safe there. `descriptor` becomes the memfd, for the caller to close, or -1 if there is none.
  bool renew(int& descriptor);

  // Returns the probe's cells, or null if there is no room.
  uint64_t* add(const gpuprof_probe& probe);
  void set_ranks(std::string_view lines);
  void count_refusal();
  // Keeps the first few different ones.
  void add_problem(std::string_view text);

  // Fills `file` with what a file holds. Returns false if none is wanted yet.
  bool copy(std::vector<uint64_t>& file) const;
  uint64_t start_ns() const { return memory_->header.start_ns; }

 private:
  struct Memory {
    gpuprof_probes_header header;
    gpuprof_probe probes[GPUPROF_MAX_PROBES];
    uint64_t cells[GPUPROF_MAX_PROBE_CELLS];
  };

  Memory* memory_ = nullptr;
  // Apart from the header's, which a parent goes on changing while its child renews.
  uint64_t probes_ = 0;
  uint64_t cells_ = 0;
};

}  // namespace gpuprof::probes
