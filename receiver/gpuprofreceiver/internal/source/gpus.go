package source

import (
	"maps"
	"sync"
	"time"
)

// maxSeen bounds the names, which come from workloads.
const maxSeen = 4096

// GPUs is what sources tell each other about GPUs, by UUID. The zero value is empty.
type GPUs struct {
	mu      sync.Mutex
	seen    map[string]bool
	holders map[string]Holders
	// outsiders holds, for each GPU, the holders that are known to be outside the run.
	outsiders map[string][]int
}

// Holders are the processes with memory on one GPU.
type Holders struct {
	ReadAt time.Time
	// Bytes is keyed by the driver's pids, which may be those of another namespace. It is never changed.
	Bytes map[int]int64
}

// MarkSeen notes that CUDA showed these GPUs to a traced process.
func (g *GPUs) MarkSeen(uuids ...string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.seen == nil {
		g.seen = map[string]bool{}
	}
	for _, uuid := range uuids {
		if len(g.seen) < maxSeen {
			g.seen[uuid] = true
		}
	}
}

// Seen tells whether MarkSeen was given the GPU.
func (g *GPUs) Seen(uuid string) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.seen[uuid]
}

// SetHolders replaces a GPU's holders. The zero Holders says that they are not known.
func (g *GPUs) SetHolders(uuid string, holders Holders) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.holders == nil {
		g.holders = map[string]Holders{}
	}
	g.holders[uuid] = holders
}

// HoldersSince returns the holders of each GPU that was read after that time.
func (g *GPUs) HoldersSince(since time.Time) map[string]Holders {
	g.mu.Lock()
	defer g.mu.Unlock()
	fresh := maps.Clone(g.holders)
	maps.DeleteFunc(fresh, func(_ string, holders Holders) bool { return !holders.ReadAt.After(since) })
	return fresh
}

// SetOutsiders replaces the pids outside the run that hold each GPU's memory.
func (g *GPUs) SetOutsiders(pids map[string][]int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.outsiders = pids
}

// Outsiders returns what SetOutsiders was last given for a GPU. The caller must not change it.
func (g *GPUs) Outsiders(uuid string) []int {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.outsiders[uuid]
}
