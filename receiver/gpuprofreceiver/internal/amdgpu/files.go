package amdgpu

import (
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// maxFileBytes is a page, which is all that a sysfs file holds.
const maxFileBytes = 4096

// readText returns "" for a file that cannot be read. Many are there and refuse, on a GPU that lacks the sensor.
func readText(path ...string) string {
	file, err := os.Open(filepath.Join(path...))
	if err != nil {
		return ""
	}
	defer func() { _ = file.Close() }()
	text, _ := io.ReadAll(io.LimitReader(file, maxFileBytes))
	return strings.ToValidUTF8(strings.TrimSpace(string(text)), "\uFFFD")
}

func readNumber(path ...string) (int64, bool) { return number(readText(path...)) }

func number(text string) (int64, bool) {
	value, err := strconv.ParseInt(text, 10, 64)
	return value, err == nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func entries(folder string) (names []string) {
	found, _ := os.ReadDir(folder) // A missing folder has none.
	for _, entry := range found {
		names = append(names, entry.Name())
	}
	return names
}
