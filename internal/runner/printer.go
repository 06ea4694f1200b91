package runner

import (
	"fmt"
	"io"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gpuprof/gpuprof/internal/summary"
)

const (
	linePrefix = "gpuprof: "
	// printerBacklog is how many messages wait for a stalled stderr before more are dropped.
	printerBacklog = 64
	// printerPatience is how long a stalled stderr may hold up the start or the exit.
	printerPatience = time.Second
)

// printer writes the runner's own words without ever blocking it.
type printer struct {
	quiet bool
	jobs  chan func(io.Writer)
}

func newPrinter(out io.Writer, quiet bool) *printer {
	p := &printer{quiet: quiet, jobs: make(chan func(io.Writer), printerBacklog)}
	go func() {
		for job := range p.jobs {
			job(out)
		}
	}()
	return p
}

// stderrCopy is stderr under another number: Go ends the process when a write
// to descriptor 2 itself finds no reader.
func stderrCopy() io.Writer {
	fd, err := unix.FcntlInt(uintptr(unix.Stderr), unix.F_DUPFD_CLOEXEC, unix.Stderr+1)
	if err != nil {
		return io.Discard
	}
	return os.NewFile(uintptr(fd), "stderr")
}

// warnf prints one line, even with --quiet.
func (p *printer) warnf(format string, args ...any) {
	p.print(linePrefix + summary.OneLine(fmt.Sprintf(format, args...)) + "\n")
}

// notef prints one line, except with --quiet.
func (p *printer) notef(format string, args ...any) {
	if !p.quiet {
		p.warnf(format, args...)
	}
}

func (p *printer) print(text string) {
	p.enqueue(func(out io.Writer) { _, _ = io.WriteString(out, text) })
}

// flush waits until all has been written, or patience runs out.
func (p *printer) flush() {
	written := make(chan struct{})
	p.enqueue(func(io.Writer) { close(written) })
	select {
	case <-written:
	case <-time.After(printerPatience):
	}
}

func (p *printer) enqueue(job func(io.Writer)) {
	select {
	case p.jobs <- job:
	default:
	}
}
