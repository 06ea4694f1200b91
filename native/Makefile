include common.mk

CUDA_LIBRARY := $(BUILD)/native/libgpuprof_cuda.so
CORE := $(call objects,native/core/*.cc)
CUDA := $(call objects,native/cuda/*.cc)

# The workload may bring any C++ runtime, so ours is linked in and hidden. Sanitizers need the shared one.
SELF_CONTAINED := $(if $(SANITIZE),,-static-libstdc++ -static-libgcc -Wl,-z,defs -Wl,--strip-debug)

.PHONY: all check-headers

all: $(CUDA_LIBRARY)

# nodelete: CUPTI can call into the library after it has been closed.
$(CUDA_LIBRARY): $(CORE) $(CUDA) cuda/exports.map
	$(LINK) -shared $(SELF_CONTAINED) -Wl,-z,nodelete -Wl,--version-script=cuda/exports.map -ldl

check-headers:
	$(if $(CUDA_INCLUDE),,$(error set CUDA_INCLUDE to the folder that holds cupti.h and cuda.h))
	$(CXX) $(LANGUAGE) -Wall -Wextra -Werror -isystem $(CUDA_INCLUDE) -fsyntax-only $(ROOT)/testbed/headers/cuda_check.cc
