// The stand-in GPUs' NVLinks, and the readings that come as field values.
#include <optional>

#include "standin/nvml/nvml.h"

namespace standin {

struct FieldValue {
  uint32_t id, scope;
  int64_t timestamp, latency;
  uint32_t type;
  Return result;
  uint64_t value;
};

namespace {

enum Field : uint32_t {
  kCrcDataTotal = 45,
  kMemoryTemperature = 82,
  kLinkCount = 91,
  kDataTx = 138,
  kRawRx = 141,
  kEccDataTotal = 160,
  kLinkReplays = 161,
  kLinkCrc = 163,
  kLinkSpeed = 164,
  kRecoveryAction = 230,
};

constexpr uint32_t kUnsignedInt = 1;
constexpr uint32_t kUnsignedLongLong = 3;
constexpr uint32_t kLinks = 18;

uint32_t link_count() { return gpu_count() > 1 ? kLinks : 0; }

std::optional<uint64_t> value_of(const Gpu* gpu, uint32_t id, uint32_t link) {
  if (id == kMemoryTemperature) return 65 + gpu->index;
  if (id == kRecoveryAction) return 0;
  if (link_count() == 0) return {};
  if (id == kLinkCount) return kLinks;
  if (id == kCrcDataTotal) return 4;
  if (id == kEccDataTotal) return 5;
  if (id >= kDataTx && id <= kRawRx && (link == UINT32_MAX || link < kLinks)) {
    const uint64_t shares = link == UINT32_MAX ? kLinks * (kLinks + 1) / 2 : link + 1;
    return shares * 1000 * (id - kDataTx + 1);
  }
  if (link >= kLinks) return {};
  if (id >= kLinkReplays && id <= kLinkCrc) return id - kLinkReplays + 1;
  if (id == kLinkSpeed) return 26562;
  return {};
}

}  // namespace

STANDIN_EXPORT Return nvmlDeviceGetFieldValues(Gpu* gpu, int count, FieldValue* fields) {
  const Return entered = enter_whole(__func__, gpu);
  if (entered != kOk) return entered;
  for (FieldValue* field = fields; field < fields + count; field++) {
    const auto value = value_of(gpu, field->id, field->scope);
    const bool narrow = field->id == kMemoryTemperature || field->id == kLinkCount || field->id == kLinkSpeed;
    field->result = value ? kOk : kNotSupported;
    field->type = narrow ? kUnsignedInt : kUnsignedLongLong;
    // The rest of the union is not cleared.
    field->value = value.value_or(0) | (narrow ? uint64_t{0xdead} << 32 : 0);
  }
  return kOk;
}

STANDIN_EXPORT Return nvmlDeviceGetNvLinkState(Gpu* gpu, uint32_t link, uint32_t* active) {
  return link < link_count() ? give(enter_whole(__func__, gpu), active, link + 1 < kLinks ? 1U : 0U) : kNotSupported;
}

}  // namespace standin
