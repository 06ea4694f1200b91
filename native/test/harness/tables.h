#pragma once

#include <string>
#include <vector>

#include "core/profile.h"

namespace gpuprof::test {

// What a reader sees of a profile.
struct Tables {
  gpuprof_header header{};
  std::vector<gpuprof_device> devices;
  std::vector<gpuprof_kernel> kernels;
  std::vector<gpuprof_graph> graphs;
  std::vector<gpuprof_slice> slices;
  std::string names;
  std::vector<gpuprof_site> sites{};
  std::vector<gpuprof_idle_sample> idle_samples{};
  std::string texts{};
  std::vector<gpuprof_launch> launches{};
  std::vector<gpuprof_step> steps{};
  std::vector<gpuprof_event> events{};
  std::vector<gpuprof_progress> progress{};

  std::string text(gpuprof_name place) const { return texts.substr(place.offset, place.length); }
  // The sum of the rows of this name: those launched alone, or those in graphs. No name means every row.
  gpuprof_kernel eager(std::string_view name = "") const { return sum(name, false); }
  gpuprof_kernel in_graphs(std::string_view name = "") const { return sum(name, true); }
  gpuprof_graph all_graphs() const;
  uint64_t timeline_busy_ns() const;

 private:
  gpuprof_kernel sum(std::string_view name, bool in_graph) const;
};

// Half the width of the 95% interval.
inline double margin_of(const gpuprof_error& error) {
  return 1.96 * std::sqrt(error.variance) + static_cast<double>(error.bias_ns);
}

Tables snapshot_of(Profile& profile, uint64_t now, bool last = true);
// Returns empty tables unless the file holds a whole copy.
Tables read_segment(const std::string& path);

}  // namespace gpuprof::test
