# build, demo and test need only Go, g++ and make.
GO ?= go
JOBS ?= $(shell getconf _NPROCESSORS_ONLN)
SUBMAKE = $(MAKE) --no-print-directory --silent -j $(JOBS) -C

# The tag leaves out Prometheus's service discovery for clouds, which halves resident memory.
# Every go command gets the same flags, so that all share one build cache.
TAGS := remove_all_sd
export GOFLAGS := $(filter-out -tags=%,$(shell $(GO) env GOFLAGS)) -tags=$(TAGS)
# go-nvml wraps NVML's deprecated calls too, and a first build would print a warning for each.
export CGO_CFLAGS := $(filter-out -Wno-deprecated-declarations,$(shell $(GO) env CGO_CFLAGS)) -Wno-deprecated-declarations
LINK_FLAGS := -s -w $(if $(VERSION),-X github.com/gpuprof/gpuprof/internal/version.Version=$(VERSION))

OCB := build/tools/builder
EMBEDDED := internal/nativelib/lib
SHELL_SCRIPTS = .ci/run $(shell find .ci testbed tools -name '*.sh')

.PHONY: build native standins demo test race sanitize lint lint-go lint-native lint-scripts ocb ocb-test gpu-test rocm-test bench generate clean

build: native
	$(GO) build -ldflags '$(LINK_FLAGS)' -o bin/gpuprof ./cmd/gpuprof

native:
	@$(SUBMAKE) native
	@cp -u build/native/libgpuprof_*.so $(EMBEDDED)/

standins: native
	@$(SUBMAKE) testbed/standin

demo: build standins
	@testbed/demo/$(or $(DEMO),demo).sh $(DEMO_FLAGS)

# The end-to-end tests mostly wait, so two run for each core.
test: build standins
	@$(SUBMAKE) native test
	$(GO) test -count=1 -parallel $$((2 * $(JOBS))) ./...

# The packages that share state between goroutines. The rest would only add minutes of compiling.
UNSHARED := compare|document|documenttest|findings|page|pprof|query|render
race: standins
	$(GO) test -race $$($(GO) list ./internal/... ./receiver/... ./processor/... ./exporter/... | grep -Ev '/($(UNSHARED))$$')

sanitize:
	@$(SUBMAKE) native sanitize

lint: lint-go lint-native lint-scripts

lint-go:
	$(GO) vet ./...
	golangci-lint run ./...

# With CUDA_INCLUDE, the folder of cupti.h and cuda.h, it also covers the sources that need them.
lint-native:
	@$(SUBMAKE) native tidy

lint-scripts:
	ruff check .
	ruff format --check .
	mypy
	shellcheck $(SHELL_SCRIPTS)

# ocb only writes the sources. Its own compiler flags would miss the build cache.
ocb: $(OCB)
	$(OCB) --skip-compilation --config builder-config.yaml
	$(GO) -C _build build -ldflags '-s -w' -o ../bin/gpuprof-collector .

ocb-test: build standins $(OCB)
	@mkdir -p build/ocb
	for name in foreign stock; do \
	  $(OCB) --skip-compilation --skip-strict-versioning=false --config testbed/e2e/testdata/$$name.yaml && \
	  CGO_ENABLED=0 $(GO) -C build/ocb/$$name build -ldflags '-s -w' -o $$name . || exit; \
	done
	OCB_BUILDS=$(CURDIR)/build/ocb $(GO) test -count=1 -v -run OCB ./testbed/e2e

$(OCB): tools/go.mod
	$(GO) -C tools build -o $(CURDIR)/$@ go.opentelemetry.io/collector/cmd/builder

gpu-test: build
	python3 testbed/gpu/checks.py --gpuprof bin/gpuprof

# Needs ROCm and an AMD GPU.
rocm-test: build standins
	@$(SUBMAKE) native check-rocm-headers
	TEST_HIPCC=$(or $(ROCM_PATH),/opt/rocm)/bin/hipcc $(GO) test -count=1 -v -run OnAMDHardware ./testbed/e2e

bench: build standins
	@$(SUBMAKE) native bench
	$(GO) test -run '^$$' -bench . -benchtime 1x ./testbed/bench

generate:
	tools/generate.sh

clean:
	rm -rf bin build dist _build $(EMBEDDED)/*.so
