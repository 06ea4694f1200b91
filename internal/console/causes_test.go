package console

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestFirstCausesWithNoLevel(t *testing.T) {
	const logged = "[2026-05-06 07:08:09] "
	for text, class := range map[string]string{
		"DeepEP dispatch NVL receiver timeout, channel: 1, RDMA: 0":         "nccl",
		"DeepEP timeout check failed: rank = 5, thread = 1, value = 0)":     "nccl",
		"/src/ibgda.cpp:88: non-zero status: 5 cannot create queue pair":    "other",
		"Assertion failed: /src/internode.cu:40, condition: num_ranks > 1":  "other",
		"Failed: Cuda error /src/all_reduce.cuh:12 'invalid argument'":      "cuda_error",
		"[1700000000.1] [node:41:0]  ib_md.c:30  UCX  ERROR ibv_reg failed": "other",
		"LLVM ERROR: Cannot select: intrinsic":                              "crash",
		logged + "Health check failed. Server couldn't get a response":      "engine",
		logged + "Decode transfer failed for request rank=0":                "engine",
		logged + "Exit code: -11":                                           "engine",
	} {
		groups := parse(DetailSafe, text+"\n")
		require.Len(t, groups, 1, text)
		assert.Equal(t, class, groups[0].Class, text)
		assert.Empty(t, parse(DetailSafe, "INFO:root:asked about "+text+"\n"), text)
	}
	assert.Empty(t, parse(DetailSafe, "Health check failed, said the reply\nExit code: -1\n"+logged+"Exit code: 0\n"))
}

func TestADeadRankKeepsItsExitCode(t *testing.T) {
	groups := parse(DetailSafe, "[2026-05-06 07:08:09] Rank 3 scheduler is dead.\n[2026-05-06 07:08:10] Exit code: -7\n")
	require.Len(t, groups, 1)
	require.Equal(t, "Rank 3 scheduler is dead. Exit code: -7", groups[0].Text.Message)
}

func TestRefusalsForWantOfGPUMemory(t *testing.T) {
	for text, class := range map[string]string{
		"9 GiB KV cache is needed, which is larger than the available KV cache memory":              "gpu_oom",
		"max seq len is larger than the maximum number of tokens that can be stored in KV cache":    "gpu_oom",
		"Free memory on device (3/80 GiB) on startup is less than desired GPU memory utilization":   "gpu_oom",
		"Not enough memory. Please try to increase --mem-fraction-static.":                          "gpu_oom",
		"error loading model: unable to allocate ROCm0 buffer":                                      "gpu_oom",
		"CUDA runtime error in cudaMalloc(ptr, n): out of memory":                                   "gpu_oom",
		"CUDA driver error: out of memory":                                                          "gpu_oom",
		"Insufficient GPU memory for the weights":                                                   "gpu_oom",
		"DefaultCPUAllocator: not enough memory: you tried to allocate 9 bytes":                     "host_oom",
		"--mem-fraction-static must be below 1":                                                     "other",
		"CUDA error: an illegal memory access was encountered, see if you are out of disk capacity": "cuda_error",
	} {
		assert.Equal(t, class, classify(text, classOther), text)
	}
}

func TestAnErrorKnowsWhenTheServerBecameReady(t *testing.T) {
	var events []*event
	p := parser{emit: func(e *event) { events = append(events, e) }}
	p.write(1, []byte("ERROR:root:before\nINFO:     Application startup complete.\nERROR:root:after\n"), epoch)
	p.finish()
	require.Len(t, events, 2)
	require.Zero(t, events[0].readyNS)
	require.Greater(t, events[1].readyNS, events[0].first.at.UnixNano())
	require.Less(t, events[1].readyNS, events[1].first.at.UnixNano())
}
