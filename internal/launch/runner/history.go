package runner

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/gpuprof/gpuprof/internal/base/redact"
	"github.com/gpuprof/gpuprof/internal/capture/datadir"
	"github.com/gpuprof/gpuprof/internal/launch/runner/collectorconfig"
	"github.com/gpuprof/gpuprof/internal/launch/setup"
	"github.com/gpuprof/gpuprof/internal/model/document"
	"github.com/gpuprof/gpuprof/internal/model/vocab"
)

const (
	// diskPatience is how long the data folder may hold up the collector's start, or the exit.
	diskPatience  = 2 * time.Second
	pruneInterval = time.Minute
)

var errSlowDisk = fmt.Errorf("the disk did not answer within %v", diskPatience)

// history is a run's place in the data folder.
type history struct {
	dir datadir.Dir
	// begin makes the run's folder, or waits for the call that does.
	begin func() (*datadir.Recording, error)
	stop  context.CancelFunc
}

// withDiskTimeout gives up on a step that a disk holds up, and leaves it running.
func withDiskTimeout[T any](step func() (T, error)) (T, error) {
	type outcome struct {
		value T
		err   error
	}
	done := make(chan outcome, 1)
	go func() {
		value, err := step()
		done <- outcome{value, err}
	}()
	select {
	case result := <-done:
		return result.value, result.err
	case <-time.After(diskPatience):
		return *new(T), errSlowDisk
	}
}

// recordIn has the collector record the run in a data folder.
func (p *plan) recordIn(dir datadir.Dir, options *Options) {
	p.config.Record = collectorconfig.Record{Folder: dir.Folder(p.config.InstanceID), MaxBytes: int64(options.DataMaxMB) << 20}
}

// beginHistory returns nil if the run is not recorded. The workload has already started, and waits for none of it.
func (r *run) beginHistory(plan *plan, command []string) *history {
	if r.options.DataDir == datadir.None {
		return nil
	}
	dir, err := datadir.Choose(r.options.DataDir)
	h := &history{dir: dir}
	if err == nil {
		host, _ := os.Hostname() // It only helps to tell the runs in a shared home apart.
		entry := datadir.Run{ID: plan.config.InstanceID, Host: host, StartNS: plan.config.StartTime.UnixNano(), Command: masked(command), URL: plan.url()}
		h.begin = sync.OnceValues(func() (*datadir.Recording, error) { return h.dir.Begin(entry) })
		_, err = withDiskTimeout(h.begin)
		go r.prune(h.dir) // Even after a failure, since that may make room for the next run.
	}
	// A disk is often slow just now, as the workload loads its weights. The collector says so, and keeps trying.
	if err != nil && !errors.Is(err, errSlowDisk) {
		r.adviseAloud(vocab.SourceHistory, vocab.StateUnavailable, fmt.Sprintf("this run is not recorded: %v; set --data-dir", err))
		return nil
	}
	plan.recordIn(h.dir, r.options)
	var running context.Context
	running, h.stop = context.WithCancel(context.Background())
	go func() {
		for tick := time.Tick(pruneInterval); ; r.prune(h.dir) {
			select {
			case <-tick:
			case <-running.Done():
				return
			}
		}
	}()
	return h
}

func masked(command []string) []string {
	masker, args := redact.NewMasker(redact.Secrets(command, os.Environ())), redact.CommandLine(command)
	for i := range args {
		args[i] = masker.Text(args[i])
	}
	return args
}

func (r *run) prune(dir datadir.Dir) {
	if err := dir.Prune(datadir.Limits{Bytes: int64(r.options.DataMaxMB) << 20, Age: r.options.DataMaxAge}, time.Now()); err != nil {
		r.sources.tell(vocab.SourceHistory, vocab.StateDegraded, "old runs cannot be removed: "+err.Error())
	}
}

// endHistory tells how to open the record of a run that failed.
func (r *run) endHistory(h *history, plan *plan, ending *document.Ending) {
	if h == nil {
		return
	}
	h.stop()
	recorded, err := withDiskTimeout(func() (bool, error) {
		recording, err := h.begin()
		if err != nil {
			return false, err
		}
		return recording.HasRecord(), recording.End(ending)
	})
	if err != nil {
		r.sources.tell(vocab.SourceHistory, vocab.StateUnavailable, "the run's end is not recorded: "+err.Error())
	} else {
		// What is left undone falls to the next run, and the lock ends with this process.
		recording, _ := h.begin()
		_, _ = withDiskTimeout(func() (any, error) { r.prune(h.dir); return nil, recording.Close() })
	}
	if recorded && ending.Failed() {
		command := "gpuprof view " + plan.config.InstanceID
		if usual, _ := datadir.Choose(""); usual != h.dir {
			command += " --data-dir " + setup.ShellWord(string(h.dir))
		}
		what := "this run is recorded"
		if r.sources.hasTold(vocab.SourceHistory, vocab.StateUnavailable) {
			what = "this run's record may lack some or all of it"
		}
		r.out.Notef("%s; open it with: %s", what, command)
	}
}
