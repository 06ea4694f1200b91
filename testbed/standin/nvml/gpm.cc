// The stand-in GPUs' performance monitoring, GPM.
#include <chrono>
#include <map>

#include "standin/nvml/nvml.h"

namespace standin {

struct GpmSupport {
  uint32_t version, supported;
};
struct GpmSample {
  Gpu of;
  std::chrono::steady_clock::time_point at;
};
struct GpmMetric {
  uint32_t id;
  Return result;
  double value;
  const char* names[3];
};
struct GpmRequest {
  uint32_t version, count;
  GpmSample *older, *newer;
  GpmMetric metrics[477];
};

namespace {

enum MetricId : uint32_t { kSm = 2, kOccupancy = 3, kTensor = 5, kDram = 10, kPcieTx = 20, kPcieRx = 21 };

constexpr std::chrono::milliseconds kRefreshPeriod{100};

std::map<uint32_t, double> metrics_of(const Gpu& gpu) {
  if (gpu.instance > 0) return {{kSm, 10.0 * gpu.instance}, {kOccupancy, 5}, {kTensor, 4}, {kDram, 3}};
  return {{kSm, 70.0 - gpu.index}, {kOccupancy, 25}, {kTensor, 50}, {kDram, 35}, {kPcieTx, 100}, {kPcieRx, 200}};
}

}  // namespace

STANDIN_EXPORT Return nvmlGpmQueryDeviceSupport(Gpu* gpu, GpmSupport* into) {
  return give(enter_whole(__func__, gpu), into, {into->version, 1});
}
STANDIN_EXPORT Return nvmlGpmSampleAlloc(GpmSample** into) {
  const Return entered = enter(__func__, nullptr);
  if (entered == kOk) *into = new GpmSample{};
  return entered;
}
STANDIN_EXPORT Return nvmlGpmSampleFree(GpmSample* sample) {
  delete sample;
  return kOk;
}
STANDIN_EXPORT Return nvmlGpmSampleGet(Gpu* gpu, GpmSample* into) {
  if (has_event("mig", gpu)) return kNotSupported;
  return give(enter_whole(__func__, gpu), into, {*gpu, std::chrono::steady_clock::now()});
}
STANDIN_EXPORT Return nvmlGpmMigSampleGet(Gpu* gpu, uint32_t instance, GpmSample* into) {
  if (!has_event("mig", gpu) || instance == 0 || instance > kInstancesPerGpu) return kInvalidArgument;
  return give(enter_whole(__func__, gpu), into, {{gpu->index, instance}, std::chrono::steady_clock::now()});
}

STANDIN_EXPORT Return nvmlGpmMetricsGet(GpmRequest* request) {
  const Return entered = enter(__func__, nullptr);
  if (entered != kOk) return entered;
  if (request->newer->at - request->older->at < kRefreshPeriod) return kUnknown;
  const auto values = metrics_of(request->newer->of);
  for (GpmMetric* metric = request->metrics; metric < request->metrics + request->count; metric++) {
    const auto found = values.find(metric->id);
    metric->result = found == values.end() ? kNotSupported : kOk;
    metric->value = found == values.end() ? 0 : found->second;
  }
  return kOk;
}

}  // namespace standin
