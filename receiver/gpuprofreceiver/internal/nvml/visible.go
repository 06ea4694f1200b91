//go:build cgo && linux

package nvml

import (
	"slices"
	"strconv"
	"strings"
)

// candidate is a GPU as CUDA_VISIBLE_DEVICES can name it. One that has not answered yet has no fields set.
type candidate struct {
	uuid, model string
	instances   []string
}

// visibility is the settings by which CUDA picks its GPUs.
type visibility struct {
	list       string
	restricted bool
	byBusID    bool
}

func visibilityFrom(lookup func(string) (string, bool)) visibility {
	list, restricted := lookup("CUDA_VISIBLE_DEVICES")
	order, _ := lookup("CUDA_DEVICE_ORDER")
	return visibility{list: list, restricted: restricted, byBusID: order == "PCI_BUS_ID"}
}

// choice is which GPUs are read, by their place among the candidates.
// A GPU's value lists the MIG instances that were named, and is empty if the GPU was named as a whole.
type choice map[int][]string

// choose takes the GPUs in NVML's order, which is that of the bus. Where it cannot tell what CUDA will pick, it picks all.
func (v visibility) choose(gpus []candidate) choice {
	if !v.restricted {
		return allOf(gpus)
	}
	chosen := choice{}
	for entry := range strings.SplitSeq(v.list, ",") {
		entry = strings.Trim(entry, ` "'`)
		place, instance := -1, ""
		if digits := entry[:len(entry)-len(strings.TrimLeft(entry, "0123456789"))]; digits != "" {
			// By default CUDA numbers the fastest GPU first, by a rule that it does not publish.
			if !v.byBusID && !areAlike(gpus) {
				return allOf(gpus)
			}
			if index, err := strconv.Atoi(digits); err == nil && index < len(gpus) {
				place = index
			}
		} else {
			place, instance = findByUUID(gpus, entry)
		}
		if place < 0 {
			// As in CUDA, the list ends at an entry that names nothing. But it may name a GPU that has not answered.
			if isUUID(entry) && slices.ContainsFunc(gpus, func(gpu candidate) bool { return gpu.uuid == "" }) {
				continue
			}
			break
		}
		if named, known := chosen[place]; instance == "" {
			chosen[place] = nil
		} else if !known || named != nil {
			chosen[place] = append(named, instance)
		}
	}
	return chosen
}

func allOf(gpus []candidate) choice {
	chosen := choice{}
	for place := range gpus {
		chosen[place] = nil
	}
	return chosen
}

func areAlike(gpus []candidate) bool {
	models := map[string]bool{}
	for _, gpu := range gpus {
		if gpu.uuid != "" {
			models[gpu.model] = true
		}
	}
	return len(models) <= 1
}

func isUUID(entry string) bool {
	return strings.HasPrefix(entry, "GPU-") || strings.HasPrefix(entry, "MIG-")
}

// findByUUID returns the one GPU or instance whose UUID begins with entry, or -1.
func findByUUID(gpus []candidate, entry string) (place int, instance string) {
	// Before driver 470 an instance was MIG-GPU-UUID/GI/CI.
	if parent, isOldForm := strings.CutPrefix(entry, "MIG-GPU-"); isOldForm {
		entry, _, _ = strings.Cut("GPU-"+parent, "/")
	}
	matches := 0
	for i, gpu := range gpus {
		for _, uuid := range append([]string{gpu.uuid}, gpu.instances...) {
			if isUUID(entry) && strings.HasPrefix(strings.ToLower(uuid), strings.ToLower(entry)) {
				place, instance = i, uuid
				matches++
			}
		}
	}
	if matches != 1 {
		return -1, ""
	}
	if instance == gpus[place].uuid {
		return place, ""
	}
	return place, instance
}
