// Package nativelib carries the native libraries inside the binary, so that
// installing gpuprof is copying one file.
package nativelib

import (
	"embed"
	"errors"
	"os"
	"path/filepath"
)

// CUDA is the file name of the library that the CUDA driver injects.
const CUDA = "libgpuprof_cuda.so"

// Light is the file name of the library that stands in front of the CUDA driver.
const Light = "libgpuprof_light.so"

// Probes is the file name of the library that probe.h loads.
const Probes = "libgpuprof_probes.so"

// ErrMissing means that the binary was built by `go build` alone.
var ErrMissing = errors.New("this binary was built without its native library; build it with `make build`")

//go:embed lib
var libraries embed.FS

// Install writes the named library into dir and returns its path.
func Install(name, dir string) (string, error) {
	content, err := libraries.ReadFile("lib/" + name)
	if err != nil {
		return "", ErrMissing
	}
	path := filepath.Join(dir, name)
	if err := os.WriteFile(path, content, 0o500); err != nil {
		return "", err
	}
	return path, nil
}
