include ../../native/common.mk

STANDIN := $(BUILD)/standin
DRIVER := $(STANDIN)/cuda/libcuda.so.1
CUPTI := $(STANDIN)/cupti/libcupti.so.13
NVML := $(STANDIN)/nvml/libnvidia-ml.so.1

# These run in tests only, where the time to build them counts for more than their speed.
CXXFLAGS += -O1

.PHONY: all

all: $(DRIVER) $(CUPTI) $(NVML) $(STANDIN)/load

$(DRIVER): $(call objects,testbed/standin/driver/*.cc)
$(CUPTI): $(call objects,testbed/standin/cupti/*.cc)
$(NVML): $(call objects,testbed/standin/nvml/*.cc)
$(DRIVER) $(CUPTI) $(NVML):
	$(LINK) -shared -Wl,-soname,$(@F) -ldl

$(STANDIN)/load: $(call objects,testbed/standin/load/*.cc) $(DRIVER)
	$(LINK) $(DRIVER) -Wl,-rpath,'$$ORIGIN/cuda' -ldl
