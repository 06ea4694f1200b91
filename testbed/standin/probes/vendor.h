#pragma once

namespace standin::probes {

struct Vendor {
  const char* library;
  void (*launch)(const char* tags, unsigned blocks);
  void (*finish)();
};

extern const Vendor kCuda;
extern const Vendor kHip;

}  // namespace standin::probes
