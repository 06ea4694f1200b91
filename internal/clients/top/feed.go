package top

import (
	"context"
	"maps"
	"net/url"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gpuprof/gpuprof/internal/clients/client"
	"github.com/gpuprof/gpuprof/internal/clients/top/internal/cells"
	"github.com/gpuprof/gpuprof/internal/model/document"
	"github.com/gpuprof/gpuprof/internal/model/sample"
)

const (
	// maxListed bounds the kernels, graphs and frames that are fetched each second. The listener sums the rest.
	maxListed = 1000
	// historySeconds is as many as the widest sparkline has cells.
	historySeconds = 120
)

// Feed is where documents come from.
type Feed struct {
	name     string
	listener *client.Client
	// pinned is set if the URL names a span, which a window must not change.
	pinned bool
	saved  *document.Document
	filter url.Values
	// partial is set if a filter leaves out some of a GPU's work.
	partial bool
}

// Live returns the feed of a listener, narrowed to the work with some values of labels.
func Live(listener *client.Client, filter url.Values) Feed {
	address, _ := url.Parse(listener.String()) // The client made it from a URL.
	query := address.Query()
	maps.Copy(query, filter)
	words := []string{strings.TrimSpace(address.Host + " " + query.Get("instance"))}
	feed := Feed{listener: listener, filter: filter, pinned: slices.ContainsFunc([]string{"window", "start", "end"}, query.Has)}
	for name, label := range sample.Named {
		if query.Has(name) {
			words, feed.partial = append(words, name+"="+strings.Join(query[name], ",")), feed.partial || label != sample.Device
		}
	}
	feed.name = strings.Join(words, " ")
	return feed
}

// Saved returns a feed of one document.
func Saved(doc *document.Document, name string) Feed {
	return Feed{name: filepath.Base(name), saved: doc, pinned: true}
}

// HasWindow tells whether the span that is shown can be chosen.
func (f Feed) HasWindow() bool { return !f.pinned }

// request has what only some tables need just while they are shown, since a large run has megabytes of metrics.
type request struct {
	window time.Duration
	by     string
	// lean leaves out the metrics.
	lean bool
}

// snapshot is all that one frame shows.
type snapshot struct {
	*document.Document
	// history is nil if there is none to be had.
	history *document.Series
	// request is what was asked for.
	request
	// drawn is the last overview, which is most of a frame's cost and is needed at every key.
	drawn struct {
		width, height int
		lines         []cells.Line
	}
}

func (f Feed) fetch(ctx context.Context, asked request) (*snapshot, error) {
	parameters := url.Values{"top": {strconv.Itoa(maxListed)}}
	maps.Copy(parameters, f.filter)
	if !f.pinned && asked.window != wholeRun {
		parameters.Set("window", asked.window.String())
	}
	if asked.by != "" {
		parameters.Set("by", asked.by)
	}
	if asked.lean {
		parameters.Set("match", document.NoMetrics)
	}
	doc, err := f.listener.Signals(ctx, parameters)
	if err != nil {
		return nil, err
	}
	fetched := &snapshot{Document: doc, request: asked}
	parameters = url.Values{"window": {strconv.Itoa(historySeconds)}, "step": {"1s"}}
	// A collector of several runs could otherwise answer for another.
	if instance := doc.Context["instance.id"]; instance != "" {
		parameters.Set("instance", instance)
	}
	if !f.pinned && doc.Fleet == nil {
		fetched.history, _ = f.listener.Series(ctx, parameters) // The document is worth showing without it.
	}
	if fetched.history != nil && f.partial {
		fetched.history.Devices = nil // Their history is of all their work.
	}
	return fetched, nil
}

func (s *snapshot) span() time.Duration { return time.Duration(s.Window.EndNS - s.Window.StartNS) }

// settled leaves out the newest step, which is still filling.
func settled(column document.Column) document.Column { return column[:max(len(column)-1, 0)] }

func (s *snapshot) deviceHistory(uuid string) document.DeviceSeries {
	if s.history != nil {
		for _, device := range s.history.Devices {
			if device.UUID == uuid {
				return device
			}
		}
	}
	return document.DeviceSeries{}
}

func (s *snapshot) engineHistory() document.EngineSeries {
	if s.history == nil || s.history.Engine == nil {
		return document.EngineSeries{}
	}
	return *s.history.Engine
}
