package processes

import (
	"strconv"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// procFiles is procfs, with a cheaper way to the files that are read for every thread.
type procFiles struct {
	path   string
	fs     procfs.FS
	buffer [8192]byte
}

func (f *procFiles) of(pid int) string { return f.path + "/" + strconv.Itoa(pid) }

// readShort takes three system calls where os.ReadFile takes seven. The result lasts until the next call.
func (f *procFiles) readShort(path string) ([]byte, error) {
	descriptor, err := unix.Open(path, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	defer func() { _ = unix.Close(descriptor) }()
	length, err := unix.Read(descriptor, f.buffer[:])
	return f.buffer[:max(length, 0)], err
}
