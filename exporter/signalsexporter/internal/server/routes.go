// Package server answers the HTTP routes, all of which only read.
package server

import (
	"cmp"
	"io"
	"net/http"
	"sync/atomic"

	"github.com/klauspost/compress/gzhttp"

	"github.com/gpuprof/gpuprof/exporter/signalsexporter/internal/gateway"
	"github.com/gpuprof/gpuprof/exporter/signalsexporter/internal/page"
	"github.com/gpuprof/gpuprof/exporter/signalsexporter/internal/pprof"
	"github.com/gpuprof/gpuprof/exporter/signalsexporter/internal/prom"
	"github.com/gpuprof/gpuprof/exporter/signalsexporter/internal/query"
	"github.com/gpuprof/gpuprof/exporter/signalsexporter/internal/render"
	"github.com/gpuprof/gpuprof/exporter/signalsexporter/internal/store"
	"github.com/gpuprof/gpuprof/exporter/signalsexporter/internal/timeline"
	"github.com/gpuprof/gpuprof/exporter/signalsexporter/internal/traceevent"
	"github.com/gpuprof/gpuprof/internal/model/document"
	"github.com/gpuprof/gpuprof/internal/model/sample"
)

const (
	defaultBucketKernels = 5
	// maxRenders bounds the memory that replies take while they are being made. Summaries have as many places
	// again, so that they never wait behind larger replies.
	maxRenders = 2
)

var (
	errNeedsInstance = statusError{http.StatusBadRequest, "instance is needed, since this collector serves a fleet; /instances lists them"}
	errNoSpan        = statusError{http.StatusBadRequest, "window, start and end do not apply to /metrics, whose counters cover the whole run"}
)

var healthy = map[string]string{"status": "ok"}

type routes struct {
	store                  *store.Store
	pages                  *prom.Pages
	summaries              *gateway.Cache
	rendering, summarising chan struct{}
	backlog                backlog
	audience               audience
	// closing is closed when the listener is about to go.
	closing chan struct{}
}

// renderer makes the reply to a query.
type renderer func(query.Query) (reply, error)

// Server is the handler of every route.
type Server struct {
	http.Handler
	// Loading is set while the store is being restored, and would pass for an empty one.
	Loading atomic.Bool
	routes  *routes
}

// New returns a Server of a store.
func New(data *store.Store, access Access) *Server {
	s := &Server{routes: newRoutes(data)}
	next := s.routes.audience.count(s.routes.mux())
	s.Handler = access.guard(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if s.Loading.Load() && !isOpen(request.URL.Path) {
			w.Header().Set("Retry-After", "1")
			refuse(w, http.StatusServiceUnavailable, "the collector has just started, and is reading its record")
			return
		}
		next.ServeHTTP(w, request)
	}))
	return s
}

func newRoutes(data *store.Store) *routes {
	return &routes{
		store: data, pages: prom.New(data), rendering: make(chan struct{}, maxRenders), summarising: make(chan struct{}, maxRenders),
		summaries: gateway.NewCache(data), closing: make(chan struct{}),
	}
}

func (r *routes) mux() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET "+healthPath, func(w http.ResponseWriter, _ *http.Request) {
		made, err := asJSON(healthy)
		r.backlog.answer(w, made, err)
	})
	mux.Handle("GET /signals", r.route(r.signals, append(sample.Names(), "by", "top", "view", "match")...))
	mux.Handle("GET /timeline", r.route(r.ofOneRun(r.timeline), append(sample.Names(), "top", "bucket")...))
	mux.Handle("GET /series", r.route(r.ofOneRun(r.series), "step"))
	mux.Handle("GET /profile", r.route(r.ofOneRun(r.profile), sample.Names()...))
	mux.Handle("GET /trace", r.route(r.ofOneRun(r.trace), "rank", "pid", "device"))
	mux.Handle("GET /metrics", gzhttp.GzipHandler(r.route(r.metrics)))
	mux.HandleFunc("GET /instances", r.instances)
	mux.HandleFunc("GET /ended", r.ended)
	page.Register(mux)
	return mux
}

func (r *routes) route(makeReply renderer, parameters ...string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		parsed, err := query.Parse(request.URL.RawQuery, parameters...)
		if err != nil {
			refuse(w, http.StatusBadRequest, err.Error())
			return
		}
		r.render(w, request, makeReply, parsed)
	})
}

// render waits for a place in which to make a reply, and sends it.
func (r *routes) render(w http.ResponseWriter, request *http.Request, makeReply renderer, parsed query.Query) {
	places := r.rendering
	if parsed.SummaryOnly {
		places = r.summarising
	}
	select {
	case places <- struct{}{}:
	case <-request.Context().Done():
		return
	}
	made, err := func() (reply, error) {
		defer func() { <-places }()
		return makeReply(parsed)
	}()
	r.backlog.answer(w, made, err)
}

func (r *routes) isForFleet(q query.Query) bool { return q.Instance == "" && r.store.IsFleet() }

// ofOneRun guards a route that has no answer for a fleet.
func (r *routes) ofOneRun(makeReply renderer) renderer {
	return func(q query.Query) (reply, error) {
		if r.isForFleet(q) {
			return reply{}, errNeedsInstance
		}
		return makeReply(q)
	}
}

func optionsOf(q query.Query) render.Options {
	return render.Options{Top: q.Top, SummaryOnly: q.SummaryOnly, Match: q.Match, Filter: q.Filter, By: q.By}
}

func (r *routes) signals(q query.Query) (reply, error) {
	if r.isForFleet(q) {
		doc := r.summaries.Get(q.Raw, q.Request, optionsOf(q))
		if q.SummaryOnly {
			doc = document.Brief(doc, document.MaxSummaryBytes)
		}
		return asJSON(doc)
	}
	// The page and most clients want no metrics, and so need none of an engine's page but its figures.
	request := q.Request
	request.SummaryOnly = q.SummaryOnly || q.Match != nil && q.Match.String() == document.NoMetrics
	view, err := r.store.View(request)
	if err != nil {
		return reply{}, err
	}
	defer view.Release()
	return asJSON(render.Document(view, optionsOf(q)))
}

func (r *routes) timeline(q query.Query) (reply, error) {
	buckets, err := r.store.Timeline(q.Request, timeline.Shape{Bucket: q.Bucket, Top: cmp.Or(q.Top, defaultBucketKernels), Filter: q.Filter})
	if err != nil {
		return reply{}, err
	}
	return asJSON(buckets)
}

func (r *routes) series(q query.Query) (reply, error) {
	series, err := render.Series(r.store, q.Request, q.Step)
	if err != nil {
		return reply{}, err
	}
	return asJSON(series)
}

func (r *routes) profile(q query.Query) (reply, error) {
	q.SummaryOnly = true
	view, err := r.store.View(q.Request)
	if err != nil {
		return reply{}, err
	}
	defer view.Release()
	return reply{contentType: "application/octet-stream", fileName: "gpuprof.pb.gz"}.filled(func(w io.Writer) error { return pprof.Write(w, view.Where(q.Filter)) })
}

func (r *routes) trace(q query.Query) (reply, error) {
	kept, err := r.store.Trace(q.Request)
	if err != nil {
		return reply{}, err
	}
	made, err := asJSON(traceevent.Build(kept, q.Filter))
	made.fileName = "gpuprof-trace.json"
	return made, err
}

func (r *routes) metrics(q query.Query) (made reply, err error) {
	var scraped *prom.Page
	switch {
	case q.Request != store.Request{Instance: q.Instance}:
		err = errNoSpan
	case r.isForFleet(q):
		scraped = r.pages.Fleet(r.summaries.Get("window=1m", store.Request{Last: prom.FindingsWindow}, render.Options{}).Findings)
	default:
		scraped, err = r.pages.Run(q.Instance)
	}
	if err != nil {
		return reply{}, err
	}
	return reply{contentType: prom.ContentType}.filled(scraped.Write)
}

func (r *routes) instances(w http.ResponseWriter, request *http.Request) {
	if request.URL.RawQuery != "" {
		refuse(w, http.StatusBadRequest, "/instances takes no parameters")
		return
	}
	made, err := asJSON(r.store.Instances())
	r.backlog.answer(w, made, err)
}
