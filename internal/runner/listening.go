package runner

import (
	"sync/atomic"
	"time"

	"github.com/gpuprof/gpuprof/internal/engine"
	"github.com/gpuprof/gpuprof/internal/journal"
	"github.com/gpuprof/gpuprof/internal/workload"
)

// maxAnnouncements bounds the journal, and ends the search in a workload that prints such lines all day.
const maxAnnouncements = 64

// listeningWatch passes the workload's "listening" lines to the collector.
type listeningWatch struct {
	record func(journal.Event)
	tails  [2][]byte // The end of each stream, in which such a line may have begun.
	found  atomic.Int32
}

// before returns a workload.Command's Tap that also calls next.
func (w *listeningWatch) before(next func(workload.Stream, []byte)) func(workload.Stream, []byte) {
	return func(stream workload.Stream, chunk []byte) {
		if w.found.Load() < maxAnnouncements {
			w.scan(stream, chunk)
		}
		next(stream, chunk)
	}
}

func (w *listeningWatch) scan(stream workload.Stream, chunk []byte) {
	const reach = engine.AnnouncementReach
	tail := w.tails[stream]
	seam := append(tail, chunk[:min(len(chunk), reach)]...) //nolint:gocritic // It reuses the tail's buffer.
	w.report(engine.Announcements(seam, len(tail)))
	end := seam
	if len(chunk) > reach {
		w.report(engine.Announcements(chunk, reach))
		end = chunk
	}
	w.tails[stream] = append(seam[:0], end[max(0, len(end)-reach):]...)
}

func (w *listeningWatch) report(announcements []engine.Announcement) {
	for _, each := range announcements {
		if w.found.Add(1) > maxAnnouncements {
			return
		}
		event := journal.Event{TimeNS: time.Now().UnixNano(), Listening: &journal.Listening{Port: each.Port}}
		if each.Engine != nil {
			event.Listening.Engine = each.Engine.Name
		}
		go w.record(event) // A tap must not wait for a disk.
	}
}
