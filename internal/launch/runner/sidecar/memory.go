package sidecar

import (
	"debug/elf"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"golang.org/x/sys/unix"
)

// releaseStartupPages unmaps the binary's read-only pages, which come back from the page cache as
// they are used. Initialising every linked package maps up to 80 MB of them, most never used again.
func releaseStartupPages() {
	binary, err := elf.Open("/proc/self/exe")
	if err != nil {
		return
	}
	defer binary.Close()
	if binary.Type != elf.ET_EXEC { // A position-independent one does not lie where its file says.
		return
	}
	page := uint64(os.Getpagesize())
	for _, segment := range binary.Progs {
		// Whole pages only, since a writable segment that shared one would lose its changes.
		start, end := (segment.Vaddr+page-1)/page*page, (segment.Vaddr+segment.Filesz)/page*page
		if segment.Type == elf.PT_LOAD && segment.Flags&elf.PF_W == 0 && start < end {
			_, _, _ = unix.Syscall(unix.SYS_MADVISE, uintptr(start), uintptr(end-start), unix.MADV_DONTNEED)
		}
	}
}

// boundGarbage allows the same amount from the start. Otherwise it would grow with the history, and double what that takes.
// History holds no pointers, so collecting as often as at the start costs no more.
func boundGarbage() {
	const allowance, leastPercent = 16 << 20, 25
	if os.Getenv("GOGC") != "" {
		return
	}
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	for range time.Tick(5 * time.Second) {
		metrics.Read(live)
		debug.SetGCPercent(int(max(leastPercent, 100*allowance/max(allowance/4, live[0].Value.Uint64()))))
	}
}
