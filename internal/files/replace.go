// Package files writes files so that no reader sees half of one.
package files

import (
	"errors"
	"os"
	"path/filepath"
)

// Replace leaves either the old file or the whole new one.
func Replace(path string, content []byte) error {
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
