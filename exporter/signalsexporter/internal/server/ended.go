package server

import (
	"context"
	"net/http"
	"regexp"
	"sync"
	"time"

	"github.com/gpuprof/gpuprof/exporter/signalsexporter/internal/query"
	"github.com/gpuprof/gpuprof/exporter/signalsexporter/internal/store"
	"github.com/gpuprof/gpuprof/internal/model/document"
)

const (
	// longPoll is under the 30 s after which servers and proxies commonly give a reply up.
	longPoll = 20 * time.Second
	// After a run's end the listener stays for those who were waiting, until they have asked nothing for lingerQuiet.
	// longestLinger is under the 2 s that the runner gives its collector.
	lingerQuiet, longestLinger = 500 * time.Millisecond, 1800 * time.Millisecond
)

var noMetrics = regexp.MustCompile(document.NoMetrics)

// audience knows whether anyone waits for a run's end, and whether they have finished asking.
type audience struct {
	mu sync.Mutex
	// open counts requests, and waiting those of /ended.
	open, waiting int
	// answered is when a request last ended, and told when one that had waited got its answer.
	answered, told time.Time
}

func (a *audience) change(edit func()) {
	a.mu.Lock()
	defer a.mu.Unlock()
	edit()
}

func (a *audience) count(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		a.change(func() { a.open++ })
		defer a.change(func() { a.open, a.answered = a.open-1, time.Now() })
		next.ServeHTTP(w, request)
	})
}

func (a *audience) isAsking() bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.waiting > 0 || time.Since(a.told) < longestLinger && (a.open > 0 || time.Since(a.answered) < lingerQuiet)
}

// Linger gives the clients that waited on /ended the time to read a run's last state. With none it returns at once.
func (s *Server) Linger(ctx context.Context) {
	close(s.routes.closing)
	ctx, cancel := context.WithTimeout(ctx, longestLinger)
	defer cancel()
	for s.routes.audience.isAsking() && ctx.Err() == nil {
		time.Sleep(lingerQuiet / 20)
	}
}

// ended holds a request until the run ends, and then answers with its final document.
func (r *routes) ended(w http.ResponseWriter, request *http.Request) {
	q, err := query.Parse(request.URL.RawQuery)
	switch {
	case err != nil:
		refuse(w, http.StatusBadRequest, err.Error())
		return
	case q.Request != store.Request{Instance: q.Instance}:
		refuse(w, http.StatusBadRequest, "window, start and end do not apply to /ended, which covers the whole run")
		return
	case r.isForFleet(q):
		r.backlog.answer(w, reply{}, errNeedsInstance)
		return
	}
	ended, err := r.awaitEnd(request.Context(), q.Instance)
	if !ended && err == nil {
		w.Header().Set("Cache-Control", "no-store")
		w.WriteHeader(http.StatusNoContent)
		return
	}
	q.Top, q.Match = query.All, noMetrics
	r.render(w, request, r.signals, q)
}

func (r *routes) awaitEnd(ctx context.Context, instance string) (ended bool, err error) {
	ended, next, err := r.store.HasEnded(instance)
	if ended || err != nil {
		return ended, err
	}
	r.audience.change(func() { r.audience.waiting++ })
	defer r.audience.change(func() {
		if r.audience.waiting--; ended {
			r.audience.told = time.Now()
		}
	})
	ctx, cancel := context.WithTimeout(ctx, longPoll)
	defer cancel()
	for over := false; !ended && !over && err == nil; ended, next, err = r.store.HasEnded(instance) {
		select {
		case <-next:
		case <-r.closing:
			over = true
		case <-ctx.Done():
			over = true
		}
	}
	return ended, err
}
