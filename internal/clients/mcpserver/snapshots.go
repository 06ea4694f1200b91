package mcpserver

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/gpuprof/gpuprof/internal/clients/client"
	"github.com/gpuprof/gpuprof/internal/clients/compare"
	"github.com/gpuprof/gpuprof/internal/model/document"
)

const (
	maxSnapshots     = 32
	maxSnapshotBytes = 128 << 20

	usualChanges, mostChanges = 10, 50
)

var snapshotName = regexp.MustCompile(`^[\pL\pN_.+=:/ -]{1,64}$`)

// snapshots holds documents as JSON, whose size is known. None is dropped to make room for another.
type snapshots struct {
	mutex sync.Mutex
	kept  map[string]snapshot
}

// snapshot has a document's profiles apart, since they can be tens of megabytes and only get_kernel reads them.
type snapshot struct{ document, profiles string }

func (s snapshot) size() int { return len(s.document) + len(s.profiles) }

func snapshotOf(doc document.Document) (kept snapshot, err error) {
	isProfile := func(m document.Metric) bool { return m.Type == document.TypeProfile }
	profiles := slices.DeleteFunc(slices.Clone(doc.Metrics), func(m document.Metric) bool { return !isProfile(m) })
	doc.Metrics = slices.DeleteFunc(slices.Clone(doc.Metrics), isProfile)
	if kept.document, err = encode(&doc); err == nil {
		kept.profiles, err = encode(profiles)
	}
	return kept, err
}

func (s *snapshots) names() []string { return slices.Sorted(maps.Keys(s.kept)) }

// put returns the names of all that are kept.
func (s *snapshots) put(name string, next snapshot) (names []string, replaced bool, err error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	old, replaced := s.kept[name]
	size := next.size() - old.size()
	for _, each := range s.kept {
		size += each.size()
	}
	if size > maxSnapshotBytes || (!replaced && len(s.kept) >= maxSnapshots) {
		return nil, false, fmt.Errorf("there is room for %d snapshots of %d MiB in all; replace one by giving its name: %s",
			maxSnapshots, maxSnapshotBytes>>20, strings.Join(s.names(), ", "))
	}
	if s.kept == nil {
		s.kept = map[string]snapshot{}
	}
	s.kept[name] = next
	return s.names(), replaced, nil
}

func (s *snapshots) find(name string) (snapshot, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	kept, found := s.kept[name]
	if !found {
		return kept, fmt.Errorf("no snapshot is named %.64q; keep_snapshot has kept: %s", name, cmp.Or(strings.Join(s.names(), ", "), "none"))
	}
	return kept, nil
}

// get returns a document without its profiles.
func (s *snapshots) get(name string) (*document.Document, error) {
	kept, err := s.find(name)
	if err != nil {
		return nil, err
	}
	return client.Decode([]byte(kept.document))
}

func (s *snapshots) profiles(name string) (profiles []document.Metric, err error) {
	kept, err := s.find(name)
	if err == nil {
		err = json.Unmarshal([]byte(kept.profiles), &profiles)
	}
	return profiles, err
}

type keepInput struct {
	span
	Name string `json:"name" jsonschema:"what to call it, such as baseline. A snapshot with the same name is replaced"`
	File string `json:"file,omitempty" jsonschema:"the path of a report or a saved reply of /signals, to keep in place of the live run"`
}

type keepReply struct {
	Name     string          `json:"name"`
	Replaced bool            `json:"replaced"`
	Window   document.Window `json:"window"`
	Kernels  int             `json:"kernels"`
	Kept     []string        `json:"kept"`
}

func (t *tools) keep(ctx context.Context, in keepInput) (string, error) {
	if !snapshotName.MatchString(in.Name) {
		return "", errors.New("name: want 1 to 64 letters, digits, spaces or any of _.+=:/-")
	}
	doc, err := withData(t.toKeep(ctx, in, "^(cuda|rocm)_|"+client.LatencyMetrics))
	if err != nil {
		return "", err
	}
	kept, err := snapshotOf(*doc)
	if err != nil {
		return "", err
	}
	reply := keepReply{Name: in.Name, Window: doc.Window, Kernels: len(doc.Summary.Kernels)}
	if reply.Kept, reply.Replaced, err = t.snapshots.put(in.Name, kept); err != nil {
		return "", err
	}
	return encode(reply)
}

func (t *tools) toKeep(ctx context.Context, in keepInput, metrics string) (*document.Document, error) {
	if in.File == "" {
		return t.signals(ctx, in.span, in.query("top", "all", "match", metrics))
	}
	if in.span != (span{}) {
		return nil, errors.New("a file is one fixed span, so run, window, start, end, instance and filters cannot go with it")
	}
	// A pipe would block for ever, and our own stdin carries the protocol.
	if info, err := os.Stat(in.File); err == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file", in.File)
	}
	return client.Open(in.File)
}

type compareInput struct {
	A      string `json:"a" jsonschema:"what is from before the change: a snapshot's name, live for the live run, latest or an id from list_runs, or the path of a report"`
	B      string `json:"b" jsonschema:"what is from after it, named as a is"`
	Window string `json:"window,omitempty" jsonschema:"a length of time such as 30s: only that much of the end of each live or recorded run. It does not apply to snapshots and reports"`
	By     string `json:"by,omitempty" jsonschema:"tokens or time; the default is tokens, if both runs counted some"`
	Top    int    `json:"top,omitempty" jsonschema:"how many kernels, up to 50; the default is 10"`
}

// side reads what a name stands for. A snapshot of that name wins.
func (t *tools) side(ctx context.Context, name, window string) (*document.Document, error) {
	doc, notKept := t.snapshots.get(name)
	switch {
	case notKept == nil:
		return doc, nil
	case name == "live":
		return withData(t.toKeep(ctx, keepInput{span: span{Window: window}}, client.ComparedMetrics))
	}
	if info, err := os.Stat(name); err == nil && !info.IsDir() {
		return withData(t.toKeep(ctx, keepInput{File: name}, client.ComparedMetrics))
	}
	if _, err := t.listenerOf(ctx, span{Run: name}); err != nil || name == "" {
		return nil, fmt.Errorf("%w; nor is it a file or a run: %w", notKept, cmp.Or(err, errors.New("it is empty")))
	}
	return withData(t.toKeep(ctx, keepInput{span: span{Run: name, Window: window}}, client.ComparedMetrics))
}

func (t *tools) compare(ctx context.Context, in compareInput) (string, error) {
	top, err := within("top", in.Top, usualChanges, mostChanges)
	if err != nil {
		return "", err
	}
	inputs := [2]compare.Input{{Name: in.A}, {Name: in.B}}
	for i := range inputs {
		if inputs[i].Document, err = t.side(ctx, inputs[i].Name, in.Window); err != nil {
			return "", err
		}
	}
	comparison, err := compare.Compare(inputs[0], inputs[1], in.By)
	if err != nil {
		return "", err
	}
	return fitted(top, func(entries int) (string, error) {
		comparison.KeepTop(entries)
		return comparison.Text(), nil
	})
}
