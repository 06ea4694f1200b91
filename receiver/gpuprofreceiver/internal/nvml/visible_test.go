//go:build cgo && linux

package nvml

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestEveryFormOfVisibleDevices(t *testing.T) {
	alike := []candidate{
		{uuid: "GPU-aa11", model: "H200"}, {uuid: "GPU-ab22", model: "H200"},
		{uuid: "GPU-cc33", model: "H200", instances: []string{"MIG-dd44", "MIG-ee55"}},
	}
	for list, expected := range map[string]choice{
		"":                  {},
		"-1":                {},
		"NoDevFiles":        {},
		"2,0":               {0: nil, 2: nil},
		"0, 1":              {0: nil, 1: nil},
		"0,-1,1":            {0: nil},
		"1,7,0":             {1: nil},
		"1gpu2,2x":          {1: nil, 2: nil},
		"GPU-ab22":          {1: nil},
		"GPU-AB,GPU-c":      {1: nil, 2: nil},
		"GPU-a":             {},
		"GPU-ff,GPU-aa11":   {},
		"MIG-ee55":          {2: {"MIG-ee55"}},
		"MIG-dd,MIG-ee":     {2: {"MIG-dd44", "MIG-ee55"}},
		"GPU-cc33,MIG-dd44": {2: nil},
		"MIG-GPU-cc33/1/0":  {2: nil},
	} {
		require.Equal(t, expected, visibility{list: list, restricted: true}.choose(alike), list)
	}
	require.Len(t, visibility{}.choose(alike), len(alike))
}

func TestIndexesAmongUnlikeGPUsAreTrustedOnlyInBusOrder(t *testing.T) {
	unlike := []candidate{{uuid: "GPU-aa", model: "T4"}, {uuid: "GPU-bb", model: "H200"}}
	require.Equal(t, choice{0: nil, 1: nil}, visibility{list: "0", restricted: true}.choose(unlike))
	require.Equal(t, choice{0: nil}, visibility{list: "0", restricted: true, byBusID: true}.choose(unlike))
	require.Equal(t, choice{1: nil}, visibility{list: "GPU-bb", restricted: true}.choose(unlike))
}

func TestAGPUThatHasNotAnsweredDoesNotEndTheList(t *testing.T) {
	gpus := []candidate{{}, {uuid: "GPU-bb", model: "H200"}}
	require.Equal(t, choice{1: nil}, visibility{list: "GPU-aa,GPU-bb", restricted: true}.choose(gpus))
}
