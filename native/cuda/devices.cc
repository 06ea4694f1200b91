#include "cuda/devices.h"

#include <string>

#include "core/text.h"

namespace gpuprof::cuda {
namespace {

// As NVML and nvidia-smi print it.
std::string uuid_of(const Vendor& vendor, int ordinal) {
  Uuid own{};
  if (vendor.cuDeviceGetUuid_v2(&own, ordinal) != kSuccess) return "";
  Uuid whole_gpu{};
  const bool mig = vendor.cuDeviceGetUuid != nullptr && vendor.cuDeviceGetUuid(&whole_gpu, ordinal) == kSuccess &&
                   memcmp(&own, &whole_gpu, sizeof own) != 0;
  std::string text = mig ? "MIG-" : "GPU-";
  for (size_t i = 0; i < sizeof own.bytes; i++) {
    if (i == 4 || i == 6 || i == 8 || i == 10) text += '-';
    text += "0123456789abcdef"[own.bytes[i] >> 4];
    text += "0123456789abcdef"[own.bytes[i] & 15];
  }
  return text;
}

}  // namespace

bool identify_devices(const Vendor& vendor, Profile& profile) {
  int count = 0;
  if (vendor.cuDeviceGetCount(&count) != kSuccess) return false;
  for (int ordinal = 0; ordinal < std::min(count, GPUPROF_MAX_DEVICES); ordinal++) {
    const std::string uuid = uuid_of(vendor, ordinal);
    char name[sizeof gpuprof_device::name] = {};
    char bus_id[sizeof gpuprof_device::bus_id] = {};
    vendor.cuDeviceGetName(name, sizeof name - 1, ordinal);
    vendor.cuDeviceGetPCIBusId(bus_id, sizeof bus_id - 1, ordinal);

    Profile::Batch batch(profile);
    gpuprof_device& device = batch.device(static_cast<uint32_t>(ordinal));
    set_text(device.uuid, uuid);
    set_text(device.name, name);
    set_text(device.bus_id, bus_id);
  }
  return true;
}

}  // namespace gpuprof::cuda
