include ../../native/common.mk

STANDIN := $(BUILD)/standin
DRIVER := $(STANDIN)/cuda/libcuda.so.1
CUPTI := $(STANDIN)/cupti/libcupti.so.13
NVML := $(STANDIN)/nvml/libnvidia-ml.so.1
REGISTER := $(STANDIN)/rocm/librocprofiler-register.so.0
SDK := $(STANDIN)/rocm/librocprofiler-sdk.so

# These run in tests only, where the time to build them counts for more than their speed.
CXXFLAGS += -O1

.PHONY: all

all: $(DRIVER) $(CUPTI) $(NVML) $(REGISTER) $(SDK) $(STANDIN)/load

$(DRIVER): $(call objects,testbed/standin/driver/*.cc)
$(CUPTI): $(call objects,testbed/standin/cupti/*.cc)
$(NVML): $(call objects,testbed/standin/nvml/*.cc)
$(REGISTER): $(call objects,testbed/standin/rocm/register.cc)
$(SDK): $(filter-out %/register.o,$(call objects,testbed/standin/rocm/*.cc))
$(DRIVER) $(CUPTI) $(NVML) $(REGISTER) $(SDK):
	$(LINK) -shared -Wl,-soname,$(@F) -ldl

$(STANDIN)/load: $(call objects,testbed/standin/load/*.cc) $(DRIVER)
	$(LINK) $(DRIVER) -Wl,--enable-new-dtags,-rpath,'$$ORIGIN/cuda' -ldl

include probes/rules.mk
