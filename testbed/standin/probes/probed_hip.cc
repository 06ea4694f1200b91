#include "standin/probes/device_code.h"
#include "standin/probes/vendor.h"

#define __HIP__                 // NOLINT(bugprone-reserved-identifier)
#define __HIP_DEVICE_COMPILE__  // NOLINT(bugprone-reserved-identifier)
#include "standin/probes/kernel.h"

const standin::probes::Vendor standin::probes::kHip{"libamdhip64.so.6", launch, gpuprof_device_finish};
