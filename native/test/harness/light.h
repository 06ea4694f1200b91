#pragma once

#include "test/harness/load.h"

namespace gpuprof::test {

// A folder in which light mode's library stands in front of the stand-in driver, as gpuprof lays it out.
class Interception {
 public:
  Interception();
  ~Interception();
  Interception(const Interception&) = delete;
  Interception& operator=(const Interception&) = delete;

  const std::string& path() const { return path_; }

 private:
  std::string path_;
};

// The stand-in workload in light mode.
class LightLoad : Interception, public Load {
 public:
  explicit LightLoad(const std::string& text, const Lines& variables = {});

  // Asks for a spell until then, on the wall clock, in a file of this mode. Returns the file's path.
  std::string ask_until(uint64_t time, mode_t mode = 0600) const;
};

// Whether an estimate is within a tenth of the truth. A sanitizer slows the host until the GPU idles, which hides more.
inline bool near(uint64_t estimate, uint64_t truth) {
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
  const uint64_t slack = truth / 4;
#else
  const uint64_t slack = truth / 10;
#endif
  return estimate >= truth - slack && estimate <= truth + slack;
}

}  // namespace gpuprof::test

#define CHECK_NEAR(estimate, truth) CHECK_THAT(gpuprof::test::near(estimate, truth), estimate, "is near", truth)
