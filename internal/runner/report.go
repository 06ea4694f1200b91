package runner

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

// streamPatience bounds the wait for the reader of a report that goes to a pipe.
const streamPatience = 10 * time.Second

// openReport returns the function that delivers the report. It must be called
// before the workload starts, while /dev/fd/N still names what the user meant.
func openReport(path string) (deliver func([]byte) error) {
	if path == "" {
		return func([]byte) error { return nil }
	}
	if !isStream(path) {
		return func(report []byte) error { return replaceFile(path, report) }
	}
	stream, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|syscall.O_NONBLOCK, 0)
	return func(report []byte) error {
		if err != nil {
			return err
		}
		_ = stream.SetWriteDeadline(time.Now().Add(streamPatience)) // A file has no deadlines, and needs none.
		_, err := stream.Write(report)
		return errors.Join(err, stream.Close())
	}
}

func isStream(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.Mode().IsRegular() ||
		strings.HasPrefix(path, "/dev/std") || strings.HasPrefix(path, "/dev/fd/") || strings.HasPrefix(path, "/proc/")
}

// replaceFile leaves either the old file or the whole new one.
func replaceFile(path string, content []byte) error {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
		return err
	}
	file, err := os.CreateTemp(filepath.Dir(path), ".gpuprof-report-")
	if err != nil {
		return os.WriteFile(path, content, 0o600) // The file may be writable though its folder is not.
	}
	defer os.Remove(file.Name())
	_, err = file.Write(content)
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	if os.Rename(file.Name(), path) != nil {
		return os.WriteFile(path, content, 0o600) // A file mounted into a container cannot be replaced.
	}
	return nil
}
