// The stand-in GPUs' XIDs. They are still delivered from a GPU that is lost or blocked.
#include "standin/nvml/nvml.h"

namespace standin {

// Unlike a real one, a set watches one GPU and never waits.
struct EventSet {
  Gpu* gpu;
  size_t delivered;
};
struct Event {
  Gpu* gpu;
  uint64_t type, data;
  uint32_t gpu_instance, compute_instance;
};

constexpr uint64_t kXidEvent = 8;

STANDIN_EXPORT Return nvmlEventSetCreate(EventSet** into) {
  const Return entered = enter(__func__, nullptr);
  if (entered == kOk) *into = new EventSet{};
  return entered;
}
STANDIN_EXPORT Return nvmlEventSetFree(EventSet* set) {
  delete set;
  return kOk;
}
STANDIN_EXPORT Return nvmlDeviceRegisterEvents(Gpu* gpu, uint64_t types, EventSet* set) {
  if (types != kXidEvent || set->gpu != nullptr) return kNotSupported;
  return give(enter_whole(__func__, gpu), set, {gpu, events("xid", gpu).size()});
}

STANDIN_EXPORT Return nvmlEventSetWait_v2(EventSet* set, Event* into, uint32_t /*milliseconds*/) {
  if (set->gpu == nullptr) return kInvalidArgument;
  const auto xids = events("xid", set->gpu);
  if (set->delivered >= xids.size()) return kTimeout;
  const uint64_t code = xids[set->delivered++].at(0);
  return give(enter(__func__, nullptr), into, {set->gpu, kXidEvent, code, UINT32_MAX, UINT32_MAX});
}

}  // namespace standin
