package runner

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/gpuprof/gpuprof/internal/runner/collectorconfig"
	"github.com/gpuprof/gpuprof/internal/runner/sidecar"
)

const (
	firstBackoff = 100 * time.Millisecond
	maxBackoff   = 30 * time.Second
	// steadyAfter is how long a collector must live for its end to count as a first one.
	steadyAfter = time.Minute

	// readingPatience is how long the exit waits for the last reading.
	readingPatience = 10 * time.Second
	// exportPatience is how much longer it waits for OTLP backends.
	exportPatience = 2 * time.Second
	reportPoll     = 10 * time.Millisecond
	// lastAttempts is how many collectors may fail to take the last reading: one for each way to shrink the plan, and one more.
	lastAttempts = 4
)

var errInterrupted = errors.New("interrupted")

// keeper keeps a collector running. One goroutine at a time may use it.
type keeper struct {
	plan    *plan
	folder  scratch
	sources *sourceLines
	out     *printer
	showLog bool

	collector   *sidecar.Collector // Nil between two of them.
	startedAt   time.Time
	backoff     time.Duration
	failure     string // Why the latest collector ended.
	refused     bool   // It exited with an error of its own, rather than crashing.
	ready       bool   // The latest collector got as far as running.
	everReady   bool
	toldRestart bool
	toldExport  bool
}

// serve restarts the collector whenever it ends, until stop is closed.
func (k *keeper) serve(stop <-chan struct{}) {
	due := time.After(0)
	for {
		var notices <-chan sidecar.Notice
		if k.collector != nil {
			notices = k.collector.Notices
		}
		select {
		case <-stop:
			return
		case <-due:
			if !k.start() {
				due = time.After(k.nextDelay())
			}
		case notice, open := <-notices:
			if !k.take(notice, open) {
				due = time.After(k.nextDelay())
			}
		}
	}
}

func (k *keeper) start() bool {
	k.startedAt, k.failure, k.ready = time.Now(), "", false
	config, err := k.plan.collectorConfig(k.folder).YAML()
	if err == nil {
		err = os.WriteFile(k.folder.config(), config, 0o600)
	}
	if err == nil {
		k.collector, err = sidecar.Start(k.folder.config(), string(k.folder), k.showLog)
	}
	if err != nil {
		k.failure = err.Error()
	}
	return err == nil
}

// take acts on one receive from the collector's notices, and reports whether it still runs.
func (k *keeper) take(notice sidecar.Notice, open bool) bool {
	reason := collectorconfig.RedactURLs(notice.Reason)
	switch {
	case !open:
		k.collector.Kill()
		k.failure = cmp.Or(k.failure, fmt.Sprintf("it ended with status %d", (<-k.collector.Exited).Code))
		k.collector = nil
	case notice.Kind == sidecar.Ready:
		k.ready, k.everReady = true, true
	case notice.Kind == sidecar.Failed:
		k.failure, k.refused = reason, true
	case notice.Kind == sidecar.SourceTrouble:
		k.sources.tell(notice.Source, notice.State, reason)
	case notice.Kind == sidecar.ExportTrouble:
		k.tellExport(reason)
	}
	return open
}

func (k *keeper) tellExport(reason string) {
	if !k.toldExport {
		k.toldExport = true
		k.out.warnf("OTLP export is failing: %s", reason)
	}
}

// mend removes what kept the last collector from starting, and reports whether it found anything.
func (k *keeper) mend() bool {
	refused := k.refused
	k.refused = false
	return refused && (k.plan.settleAddress() || !k.everReady && k.plan.shrink(k.failure))
}

func (k *keeper) nextDelay() time.Duration {
	if k.mend() {
		return 0
	}
	if time.Since(k.startedAt) > steadyAfter {
		k.backoff, k.toldRestart = 0, false
	}
	if !k.toldRestart {
		k.toldRestart = true
		k.out.notef("restarting the collector: %s; --debug shows its log", k.failure)
	}
	k.backoff = min(max(2*k.backoff, firstBackoff), maxBackoff)
	return k.backoff
}

// finish has the last reading written to the scratch report, and ends the collector.
func (k *keeper) finish(interrupted <-chan struct{}) error {
	giveUp := time.After(readingPatience)
	for range lastAttempts {
		_ = os.Remove(k.folder.report()) // A collector that ended earlier may have left one.
		if k.collector != nil || k.start() {
			err := k.awaitEnd(giveUp, interrupted)
			if k.hasReport() {
				return nil
			}
			if err != nil {
				return err
			}
		}
		k.mend()
	}
	return fmt.Errorf("the collector failed: %s", k.failure)
}

func (k *keeper) awaitEnd(giveUp <-chan time.Time, interrupted <-chan struct{}) error {
	collector := k.collector
	collector.Finish()
	defer collector.Kill()
	poll := time.NewTicker(reportPoll)
	defer poll.Stop()
	var exportDue <-chan time.Time
	for {
		select {
		case notice, open := <-collector.Notices:
			if !k.take(notice, open) {
				return nil
			}
		case <-poll.C:
			if exportDue == nil && k.hasReport() {
				exportDue, giveUp = time.After(exportPatience), nil
			}
		case <-exportDue:
			if k.plan.config.Export.Enabled() {
				k.tellExport(fmt.Sprintf("the backend did not take the last data within %v", exportPatience))
			}
			return nil
		case <-giveUp:
			return fmt.Errorf("the collector did not answer within %v", readingPatience)
		case <-interrupted:
			return errInterrupted
		}
	}
}

// A collector that fails to start writes a report too as it shuts down, with nothing in it.
func (k *keeper) hasReport() bool {
	_, err := os.Stat(k.folder.report())
	return err == nil && k.ready
}
