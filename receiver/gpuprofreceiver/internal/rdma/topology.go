package rdma

import (
	"path/filepath"
	"slices"
	"strings"
)

// gpuVendors are the PCI ids of NVIDIA and AMD, and gpuClasses those of display controllers and accelerators.
var (
	gpuVendors = []string{"0x10de", "0x1002"}
	gpuClasses = []string{"0x03", "0x12"}
)

// pciDevice is a device's place in the host. Both fields are empty where they are not known.
type pciDevice struct {
	// route runs from the root complex, through the bridges, to the device.
	route    []string
	numaNode string
}

func locate(folder string) (device pciDevice) {
	if node := readText(folder, "numa_node"); node != "-1" {
		device.numaNode = node
	}
	resolved, _ := filepath.EvalSymlinks(folder)
	if _, route, isPCI := strings.Cut(resolved, "/devices/pci"); isPCI {
		device.route = strings.Split(route, "/")
	}
	return device
}

func findGPUs(sysPath string) []pciDevice {
	gpus, devices := []pciDevice{}, filepath.Join(sysPath, "bus/pci/devices")
	for _, address := range entries(devices) {
		if !slices.Contains(gpuVendors, readText(devices, address, "vendor")) {
			continue
		}
		class := readText(devices, address, "class")
		if gpu := locate(filepath.Join(devices, address)); gpu.route != nil && slices.Contains(gpuClasses, class[:min(len(class), len("0x03"))]) {
			gpus = append(gpus, gpu)
		}
	}
	return gpus
}

// busID has NVML's form, with a domain of eight digits, so that it can be matched with a GPU's.
func (d pciDevice) busID() string {
	if d.route == nil {
		return ""
	}
	address := strings.ToUpper(d.route[len(d.route)-1])
	return strings.Repeat("0", max(0, len("00000000:00:00.0")-len(address))) + address
}

// nearest returns the GPUs that share the most bridges with the device, or failing that its NUMA node.
func (d pciDevice) nearest(gpus []pciDevice) (busIDs []string) {
	best := 1
	for _, gpu := range gpus {
		shared := 0
		for shared < min(len(d.route), len(gpu.route)) && d.route[shared] == gpu.route[shared] {
			shared++
		}
		closeness := 2 * shared
		if d.numaNode != "" && d.numaNode == gpu.numaNode {
			closeness++
		}
		if closeness > best {
			best, busIDs = closeness, nil
		}
		if closeness == best {
			busIDs = append(busIDs, gpu.busID())
		}
	}
	return busIDs
}
