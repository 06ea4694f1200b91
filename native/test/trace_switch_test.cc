// What happens while the launch that owns a window is blocked, which the stand-ins do not stage.
#include "cuda/trace_switch.h"

#include <unistd.h>

#include <array>

#include "core/clock.h"
#include "test/harness/check.h"

namespace gpuprof::test {
namespace {

using cuda::TraceSwitch;
using cuda::Tracing;

std::array<bool, 64> kind_off;

template <bool Off>
cuda::Result set_kind(cuda::Activity kind) {
  kind_off.at(kind) = Off;
  return cuda::kSuccess;
}

cuda::Vendor fake_vendor() {
  cuda::Vendor vendor;
  vendor.cuptiActivityEnable = set_kind<false>;
  vendor.cuptiActivityDisable = set_kind<true>;
  vendor.cuptiEnableCallback = [](uint32_t, cuda::Handle, uint32_t, cuda::CallbackId) { return cuda::kSuccess; };
  return vendor;
}

TEST(switch_opens_no_window_during_a_build_and_a_build_ends_one) {
  const cuda::Vendor vendor = fake_vendor();
  TraceSwitch trace(vendor);
  trace.begin_build(true);
  const TraceSwitch::Launch refused = trace.begin_launch(Tracing::kNodes);
  CHECK(refused.tracing == Tracing::kWhole && !kind_off[cuda::kWholeGraphs]);
  trace.end_launch(refused);
  trace.end_build();

  const TraceSwitch::Launch blocked = trace.begin_launch(Tracing::kNodes);
  CHECK(blocked.tracing == Tracing::kNodes && kind_off[cuda::kWholeGraphs]);
  trace.begin_build(true);
  CHECK(!kind_off[cuda::kWholeGraphs]);
}

TEST(switch_holds_other_launches_up_once_and_counts_those_it_loses) {
  const cuda::Vendor vendor = fake_vendor();
  TraceSwitch trace(vendor);
  while (!trace.watch_eager(now_ns())) usleep(1000);
  const TraceSwitch::Launch blocked = trace.begin_launch(Tracing::kNone);
  CHECK(blocked.tracing == Tracing::kNone && kind_off[cuda::kKernels]);

  constexpr uint64_t kLaunches = 500;  // Ten seconds, if each were to wait.
  const uint64_t began = now_ns();
  for (uint64_t i = 0; i < kLaunches; i++) trace.end_eager(trace.begin_eager());
  CHECK(now_ns() - began < 5 * kSecond);
  CHECK(trace.take_lost() == kLaunches);
  trace.end_launch(blocked);
  CHECK(!kind_off[cuda::kKernels] && !kind_off[cuda::kWholeGraphs]);
}

}  // namespace
}  // namespace gpuprof::test
