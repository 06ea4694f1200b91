package journal

import (
	"encoding/json"
	"fmt"
	"os"
	"sync"
	"time"
)

// Writer appends events. It is safe for concurrent use.
type Writer struct {
	mu   sync.Mutex
	file *os.File
	// torn is set after a write that may have left half a line.
	torn bool
}

// Create starts a journal that only this user can read.
func Create(path string) (*Writer, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	return &Writer{file: file}, nil
}

// Append writes an event, stamping it with the present time if it has none.
func (w *Writer) Append(event Event) error {
	if event.TimeNS == 0 {
		event.TimeNS = time.Now().UnixNano()
	}
	line, err := json.Marshal(event)
	if err != nil {
		return err
	}
	if len(line) >= maxLineBytes {
		return fmt.Errorf("a journal event of %d bytes is over the limit of %d", len(line), maxLineBytes)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.torn {
		line = append([]byte{'\n'}, line...)
	}
	_, err = w.file.Write(append(line, '\n'))
	w.torn = err != nil
	return err
}

// Close ends the journal.
func (w *Writer) Close() error {
	return w.file.Close()
}
