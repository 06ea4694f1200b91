# Compiler settings and rules shared by native/ and testbed/standin/.
ROOT := $(abspath $(dir $(lastword $(MAKEFILE_LIST)))/..)
BUILD ?= $(ROOT)/build
OBJECTS := $(BUILD)/objects

CXXFLAGS ?= -O2
LANGUAGE := -std=c++17 -I $(ROOT)/native -I $(ROOT)/native/include -I $(ROOT)/testbed
COMMON := -Wall -Wextra -Werror -pthread -fPIC -fvisibility=hidden -fvisibility-inlines-hidden \
	-ffunction-sections -fdata-sections -ffile-prefix-map=$(ROOT)/= \
	$(if $(SANITIZE),-fsanitize=$(SANITIZE) -fno-sanitize-recover=all -g1)
LINK = mkdir -p $(@D) && $(CXX) $(COMMON) $(CXXFLAGS) $(LDFLAGS) -Wl,--gc-sections -o $@ $(filter %.o,$^)

# The objects of sources given as patterns from the repository root.
objects = $(patsubst $(ROOT)/%.cc,$(OBJECTS)/%.o,$(wildcard $(addprefix $(ROOT)/,$1)))

.DELETE_ON_ERROR:
.DEFAULT_GOAL := all

# Sanitized builds share one compilation of the standard headers. The plain build still finds a missing #include.
PRECOMPILED := $(if $(SANITIZE),$(OBJECTS)/standard.h)
STANDARD_HEADERS := algorithm array atomic chrono condition_variable deque functional map memory mutex optional \
	random sstream string thread unordered_map unordered_set vector

$(OBJECTS)/standard.h.gch: $(ROOT)/native/common.mk
	@mkdir -p $(@D)
	printf '#include <%s>\n' $(STANDARD_HEADERS) >$(PRECOMPILED)
	$(CXX) $(LANGUAGE) $(COMMON) $(CXXFLAGS) -x c++-header -o $@ $(PRECOMPILED)

$(OBJECTS)/%.o: $(ROOT)/%.cc $(ROOT)/native/common.mk $(PRECOMPILED:%=%.gch)
	@mkdir -p $(@D)
	$(CXX) $(LANGUAGE) $(COMMON) $(CXXFLAGS) $(PRECOMPILED:%=-include %) -MMD -MP -c -o $@ $<

-include $(shell find $(OBJECTS) -name '*.d' 2>/dev/null)
