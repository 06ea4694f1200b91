#include "light/fold.h"

#include <numeric>

#include "light/calibration.h"

namespace gpuprof::light {
namespace {

NameId id_of(Kernel& kernel, Profile::Batch& batch) {
  if (!kernel.id) kernel.id = batch.name(kernel.name->c_str());
  return *kernel.id;
}

template <size_t kKinds>
void add_counts(const std::array<Transfers::Count, kKinds>& counts, gpuprof_transfer (&into)[kKinds]) {
  for (size_t kind = 0; kind < kKinds; kind++) {
    into[kind].timing.calls += counts[kind].calls;
    into[kind].bytes += counts[kind].bytes;
  }
}

int64_t median_empty_step(const Settled& twin) {
  std::vector<int64_t> empty;
  for (size_t i = 0; i < twin.step_ns.size(); i++) {
    if (twin.work.marks->steps()[i].type == cuda::kEmptyNode) empty.push_back(twin.step_ns[i]);
  }
  std::sort(empty.begin(), empty.end());
  return empty[(empty.size() - 1) / 2];
}

void fold_twin(const Settled& twin, uint32_t device, Profile::Batch& batch) {
  const std::vector<GraphMarks::Step>& steps = twin.work.marks->steps();
  const int64_t empty_ns = median_empty_step(twin);
  uint64_t end = twin.span.end - static_cast<uint64_t>(std::reduce(twin.step_ns.begin(), twin.step_ns.end()));
  for (size_t i = 0; i < steps.size(); i++) {
    end += static_cast<uint64_t>(twin.step_ns[i]);
    if (steps[i].type > cuda::kMemsetNode) continue;
    const NameId name = steps[i].type == cuda::kCopyNode     ? Names::kGraphCopies
                        : steps[i].type == cuda::kMemsetNode ? Names::kGraphMemsets
                                                             : batch.name(steps[i].kernel.c_str());
    const uint64_t length = Calibration::node_within(twin.step_ns[i], empty_ns, steps[i].begins_early);
    batch.graphs().add_node({0, twin.work.call, device}, name, {end - length, end});
  }
}

}  // namespace

Tally take_tally(Context& context) {
  Tally tally{std::exchange(context.transfers, {}), std::exchange(context.lost, 0), {}};
  if (tally.lost == 0) return tally;
  context.kernels.for_each([&](Kernel& kernel) {
    if (kernel.unlogged_calls != 0) tally.unlogged_calls.emplace_back(&kernel, std::exchange(kernel.unlogged_calls, 0));
  });
  return tally;
}

void fold(const Tally& tally, uint32_t device, Profile::Batch& batch) {
  add_counts(tally.transfers.copies, batch.device(device).copies);
  add_counts(tally.transfers.memsets, batch.device(device).memsets);
  batch.records().dropped += tally.lost;
  for (const auto& [kernel, calls] : tally.unlogged_calls) batch.count_kernel(id_of(*kernel, batch), device, calls);
}

void fold(const Settled& settled, uint32_t device, Profile::Batch& batch) {
  const Work& work = settled.work;
  batch.records().seen++;
  if (work.shape != nullptr) {
    const NameId name = id_of(*work.shape->kernel, batch);
    batch.count_kernel(name, device, 1);
    if (work.traced || settled.span.end == 0) return;
    return batch.add_kernel_time(name, device, settled.span,
                                 settled.timed ? Profile::Batch::kSampled : Profile::Batch::kInferred);
  }
  const GraphLaunch launch{work.graph, work.call, device};
  if (work.traced) return batch.graphs().add_traced_replay(launch, settled.span);
  if (!settled.timed) return batch.graphs().add_untimed_replay(launch, work.submitted);
  if (settled.step_ns.empty()) return batch.graphs().add_replay(launch, settled.span);
  fold_twin(settled, device, batch);
}

}  // namespace gpuprof::light
