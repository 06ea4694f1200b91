package workload

import (
	"os"
	"strconv"
	"sync"

	"golang.org/x/sys/unix"
	"golang.org/x/term"
)

// closedDescriptor in ProcAttr.Files leaves that number closed in the child.
const closedDescriptor = ^uintptr(0)

// inheritedDescriptors lists those above stderr that our parent passed down,
// known by lacking close-on-exec, which Go sets on all it opens. The first call
// sets the flag, so that only the command gets them.
var inheritedDescriptors = sync.OnceValue(func() []int {
	var inherited []int
	for _, fd := range possiblyOpenDescriptors() {
		flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0)
		if fd > unix.Stderr && err == nil && flags&unix.FD_CLOEXEC == 0 {
			unix.CloseOnExec(fd)
			inherited = append(inherited, fd)
		}
	}
	return inherited
})

func possiblyOpenDescriptors() []int {
	var fds []int
	entries, err := os.ReadDir("/proc/self/fd")
	if err != nil {
		for fd := range 1024 {
			fds = append(fds, fd)
		}
		return fds
	}
	for _, entry := range entries {
		if fd, err := strconv.Atoi(entry.Name()); err == nil {
			fds = append(fds, fd)
		}
	}
	return fds
}

// commandDescriptors returns the descriptor table that we were started with.
func commandDescriptors() []uintptr {
	files := []uintptr{0, 1, 2}
	for fd, closed := range startup.closed {
		if closed {
			files[fd] = closedDescriptor
		}
	}
	for _, fd := range inheritedDescriptors() {
		for len(files) <= fd {
			files = append(files, closedDescriptor)
		}
		files[fd] = uintptr(fd)
	}
	return files
}

// releaseInheritedDescriptors drops our copies, so that the other end of a pipe,
// socket or lock notices when the command closes its own. /dev/null takes their
// place to keep a path such as /dev/fd/3 from naming some later file.
func releaseInheritedDescriptors() {
	null, err := unix.Open(os.DevNull, unix.O_RDWR|unix.O_CLOEXEC, 0)
	if err != nil {
		return
	}
	defer closeDescriptor(null)
	for _, fd := range inheritedDescriptors() {
		_ = unix.Dup3(null, fd, unix.O_CLOEXEC)
	}
	if !term.IsTerminal(unix.Stdin) {
		_ = unix.Dup3(null, unix.Stdin, 0)
	}
}

// closeDescriptor closes a pipe, terminal or device, where an error means nothing.
func closeDescriptor(fd int) { _ = unix.Close(fd) }
