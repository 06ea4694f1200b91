PROBED := $(STANDIN)/probes
PROBED_LIBRARIES := $(PROBED)/libcuda.so.1 $(PROBED)/libamdhip64.so.6

all: $(PROBED_LIBRARIES) $(PROBED)/probed

# Where the plain driver has a function too, ours comes first and wins.
$(PROBED)/libcuda.so.1: $(call objects,testbed/standin/probes/cuda.cc testbed/standin/driver/*.cc)
$(PROBED)/libamdhip64.so.6: $(call objects,testbed/standin/probes/hip.cc)
$(PROBED_LIBRARIES):
	$(LINK) -shared -Wl,-soname,$(@F),-z,muldefs -ldl

$(PROBED)/probed: $(call objects,testbed/standin/probes/probed*.cc)
	$(LINK) -ldl
