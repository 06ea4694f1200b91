package e2e

import (
	"bytes"
	"io"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"charm.land/cvt"
	"github.com/creack/pty"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/gpuprof/gpuprof/testbed/harness"
)

// screen is gpuprof in a pseudo-terminal, whose output goes to a terminal emulator.
type screen struct {
	t        *testing.T
	cmd      *exec.Cmd
	keyboard *os.File
	drained  chan struct{}

	mu       sync.Mutex
	emulator *cvt.Emulator
	raw      bytes.Buffer
}

// openScreen starts cmd at 80×24, with typed already waiting to be read.
func openScreen(t *testing.T, cmd *exec.Cmd, typed string, env ...string) *screen {
	t.Helper()
	keyboard, device, err := pty.Open()
	require.NoError(t, err)
	defer device.Close()
	s := &screen{t: t, cmd: cmd, keyboard: keyboard, drained: make(chan struct{}), emulator: cvt.NewEmulator(80, 24)}
	s.resize(80, 24)
	s.press(typed)
	cmd.Env = append(append(cmd.Env, "TERM=xterm-256color"), env...)
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = device, device, &syscall.SysProcAttr{Setsid: true, Setctty: true, Ctty: 1}
	if cmd.Stdin == nil {
		cmd.Stdin = device
	}
	require.NoError(t, cmd.Start())
	go func() {
		// The emulator answers queries as a terminal would, and blocks unless the answers are read.
		for answer := make([]byte, 256); ; {
			n, err := s.emulator.Read(answer)
			if err != nil {
				return
			}
			_, _ = keyboard.Write(answer[:n])
		}
	}()
	go func() {
		defer close(s.drained)
		_, _ = io.Copy(s, keyboard) // It ends in EIO.
	}()
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		_ = keyboard.Close()
		_ = s.emulator.InputPipe().(io.Closer).Close()
	})
	return s
}

func (s *screen) Write(output []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.raw.Write(output)
	return s.emulator.Write(output)
}

func (s *screen) press(keys string) {
	s.t.Helper()
	_, err := s.keyboard.WriteString(keys)
	require.NoError(s.t, err)
}

func (s *screen) resize(columns, rows uint16) {
	s.t.Helper()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.emulator.Resize(int(columns), int(rows))
	require.NoError(s.t, pty.Setsize(s.keyboard, &pty.Winsize{Cols: columns, Rows: rows}))
}

var trailingBlanks = regexp.MustCompile(`(?m) +$`)

// await waits until the screen matches all the patterns at once, and returns its lines.
func (s *screen) await(patterns ...string) []string {
	s.t.Helper()
	for deadline := time.Now().Add(harness.Patience); ; time.Sleep(20 * time.Millisecond) {
		s.mu.Lock()
		text := trailingBlanks.ReplaceAllString(s.emulator.String(), "")
		s.mu.Unlock()
		missing := ""
		for _, pattern := range patterns {
			if !regexp.MustCompile(pattern).MatchString(text) {
				missing = pattern
			}
		}
		if missing == "" {
			return strings.Split(text, "\n")
		}
		require.True(s.t, time.Now().Before(deadline), "gave up waiting for %s on:\n%s", missing, text)
	}
}

// finish waits for a clean exit that leaves the terminal as it was, and returns all that was written to it.
func (s *screen) finish() string {
	s.t.Helper()
	select {
	case <-s.drained:
	case <-time.After(harness.Patience):
		require.FailNow(s.t, "it did not end")
	}
	require.NoError(s.t, s.cmd.Wait(), s.raw.String())
	require.False(s.t, s.emulator.IsAltScreen())
	require.False(s.t, s.emulator.CursorHidden())
	modes, err := unix.IoctlGetTermios(int(s.keyboard.Fd()), unix.TCGETS)
	require.NoError(s.t, err)
	require.EqualValues(s.t, unix.ECHO|unix.ICANON, modes.Lflag&(unix.ECHO|unix.ICANON))
	return s.raw.String()
}
