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

$(OBJECTS)/%.o: $(ROOT)/%.cc $(ROOT)/native/common.mk
	@mkdir -p $(@D)
	$(CXX) $(LANGUAGE) $(COMMON) $(CXXFLAGS) -MMD -MP -c -o $@ $<

-include $(shell find $(OBJECTS) -name '*.d' 2>/dev/null)
