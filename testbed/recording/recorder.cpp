// Writes the GPU activity of chosen steps in the format that the replay program reads.
// Injected by record.py; built against the real CUPTI.
#include <cupti.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <mutex>
#include <string>
#include <vector>

namespace {

struct Event {
  const char* what;
  uint64_t start, end;
  std::string detail;  // A kernel's symbol, or the numbers that follow the times.
};

std::mutex mutex;
std::vector<Event> events;

void CUPTIAPI give_buffer(uint8_t** buffer, size_t* size, size_t* max_records) {
  *size = size_t{1} << 20;
  *buffer = static_cast<uint8_t*>(malloc(*size));
  *max_records = 0;
}

void CUPTIAPI take_buffer(CUcontext, uint32_t, uint8_t* buffer, size_t, size_t used) {
  const std::lock_guard<std::mutex> lock(mutex);
  using std::to_string;
  for (CUpti_Activity* r = nullptr; cuptiActivityGetNextRecord(buffer, used, &r) == CUPTI_SUCCESS;) {
    if (r->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) {
      const auto* k = reinterpret_cast<CUpti_ActivityKernel9*>(r);
      events.push_back({"kernel", k->start, k->end, k->name});
    } else if (r->kind == CUPTI_ACTIVITY_KIND_MEMCPY) {
      const auto* c = reinterpret_cast<CUpti_ActivityMemcpy5*>(r);
      events.push_back({"copy", c->start, c->end,
                        to_string(c->bytes) + " " + to_string(c->copyKind) + " " + to_string(c->srcKind) + " " +
                            to_string(c->dstKind)});
    } else if (r->kind == CUPTI_ACTIVITY_KIND_MEMSET) {
      const auto* m = reinterpret_cast<CUpti_ActivityMemset4*>(r);
      events.push_back({"memset", m->start, m->end, to_string(m->bytes)});
    }
  }
  free(buffer);
}

}  // namespace

// Prints what has run since the last call as one step, or discards it if there is no label.
extern "C" void record_step(const char* label) {
  static std::map<std::string, size_t> ids;
  cuptiActivityFlushAll(0);
  const std::lock_guard<std::mutex> lock(mutex);
  if (label != nullptr) {
    std::sort(events.begin(), events.end(), [](const Event& a, const Event& b) { return a.start < b.start; });
    printf("step %s\n", label);
    uint64_t previous = events.empty() ? 0 : events.front().start;
    for (Event& e : events) {
      if (std::string(e.what) == "kernel") {
        const auto [entry, is_new] = ids.emplace(e.detail, ids.size());
        if (is_new) printf("name %s\n", e.detail.c_str());
        e.detail = std::to_string(entry->second);
      }
      printf("%s %lu %lu %s\n", e.what, e.start - previous, e.end - e.start, e.detail.c_str());
      previous = e.start;
    }
    fflush(stdout);
  }
  events.clear();
}

extern "C" int InitializeInjection() {
  cuptiActivityRegisterCallbacks(give_buffer, take_buffer);
  for (auto kind : {CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_MEMCPY, CUPTI_ACTIVITY_KIND_MEMSET}) {
    cuptiActivityEnable(kind);
  }
  return 1;
}
