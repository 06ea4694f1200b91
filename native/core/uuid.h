#pragma once

#include <cstdint>
#include <string>

namespace gpuprof {

// The 16 bytes of an NVIDIA GPU's or MIG instance's UUID, as NVML and nvidia-smi print them.
inline std::string uuid_text(const uint8_t* bytes, bool mig) {
  std::string text = mig ? "MIG-" : "GPU-";
  for (size_t i = 0; i < 16; i++) {
    if (i == 4 || i == 6 || i == 8 || i == 10) text += '-';
    text += "0123456789abcdef"[bytes[i] >> 4];
    text += "0123456789abcdef"[bytes[i] & 15];
  }
  return text;
}

}  // namespace gpuprof
