#include "standin/probes/device_code.h"
#include "standin/probes/vendor.h"

#define __CUDACC__  // NOLINT(bugprone-reserved-identifier)
#include "standin/probes/kernel.h"

const standin::probes::Vendor standin::probes::kCuda{"libcuda.so.1", launch, gpuprof_device_finish};
