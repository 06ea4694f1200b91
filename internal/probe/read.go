//go:build unix

package probe

import (
	"errors"
	"fmt"
	"io"
	"os"
	"syscall"
	"time"
)

const (
	readAttempts = 5
	retryPause   = 2 * time.Millisecond
	openFlags    = syscall.O_NOFOLLOW | syscall.O_NONBLOCK | syscall.O_NOCTTY
)

// ErrIncomplete means a file that is being written, or was cut short or damaged. The next copy mends it.
var ErrIncomplete = errors.New("it is cut short or damaged; the folder may be full")

// Read reads a file, which need not be trusted. It tells whether a writer holds the file even if it fails.
func Read(path string) (snapshot *Snapshot, held bool, err error) {
	file, err := os.OpenFile(path, os.O_RDONLY|openFlags, 0)
	if err != nil {
		return nil, false, err
	}
	defer func() { _ = file.Close() }()
	if info, statErr := file.Stat(); statErr != nil || !info.Mode().IsRegular() {
		return nil, false, errors.New("it is not a regular file")
	}
	// Asked first: what a writer that was already gone has left is its last word.
	lock := syscall.Flock_t{Type: syscall.F_RDLCK}
	held = syscall.FcntlFlock(file.Fd(), syscall.F_GETLK, &lock) != nil || lock.Type != syscall.F_UNLCK
	words, err := readWhole(file)
	for attempt := 1; attempt < readAttempts && held && errors.Is(err, ErrIncomplete); attempt++ {
		time.Sleep(retryPause)
		words, err = readWhole(file)
	}
	if err == nil {
		snapshot, err = decode(words)
	}
	if err == nil {
		snapshot.Running = held
	}
	return snapshot, held, err
}

func readWhole(file *os.File) ([]uint64, error) {
	words, err := readWords(file, headerWords)
	if err != nil {
		return nil, err
	}
	head := *headerOf(words)
	switch {
	case head.Magic == magic && head.Version != version:
		return nil, fmt.Errorf("it has format version %d, and this gpuprof reads version %d", head.Version, version)
	case head.Magic != magic || head.Probes > maxProbes || head.Cells > maxCells:
		return nil, ErrIncomplete
	}
	if words, err = readWords(file, head.firstCell()+head.Cells); err != nil {
		return nil, err
	}
	if setChecksum(words); *headerOf(words) != head {
		return nil, ErrIncomplete
	}
	return words, nil
}

func readWords(file *os.File, count uint64) ([]uint64, error) {
	words := make([]uint64, count)
	_, err := file.ReadAt(bytesOf(words), 0)
	if errors.Is(err, io.EOF) {
		err = ErrIncomplete
	}
	return words, err
}
