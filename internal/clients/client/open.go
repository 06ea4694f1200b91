package client

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"regexp"
	"strings"

	"github.com/gpuprof/gpuprof/internal/base/display"
	"github.com/gpuprof/gpuprof/internal/model/document"
)

// Stdin is the operand that stands for the standard input.
const Stdin = "-"

// LatencyMetrics matches the engines' histograms of latency, by which a comparison judges the tail.
const LatencyMetrics = "_(latency|token)_seconds$"

// ComparedMetrics matches all that a comparison reads.
const ComparedMetrics = "^(cuda|rocm)_(device_|graph_trace_mode)|" + LatencyMetrics

const maxDocumentBytes = 256 << 20

var errTooLarge = fmt.Errorf("a document may have at most %d MiB", maxDocumentBytes>>20)

var hostAndPort = regexp.MustCompile(`^([\w.-]+|\[[\da-fA-F:]+\]):\d+($|[/?])`)

// IsAddress tells whether an operand names a listener. A file of that name wins.
func IsAddress(operand string) bool {
	_, err := os.Stat(operand)
	return err != nil && (strings.Contains(operand, "://") || hostAndPort.MatchString(operand))
}

// Load reads what a command line names: a file, Stdin or a URL. It also returns a name that is fit to show.
// A listener is asked for every kernel and for the metrics that a comparison reads, unless the URL says otherwise.
func Load(ctx context.Context, operand string) (doc *document.Document, name string, err error) {
	if operand == Stdin {
		doc, err = read(os.Stdin, "the standard input")
		return doc, "stdin", err
	}
	if !IsAddress(operand) {
		doc, err = Open(operand)
		return doc, display.OneLine(operand), err
	}
	listener, err := New(operand)
	if err != nil {
		return nil, "", err
	}
	parameters := url.Values{}
	if !listener.query.Has("top") {
		parameters.Set("top", "all")
	}
	if !listener.query.Has("match") {
		parameters.Set("match", ComparedMetrics)
	}
	doc, err = listener.Signals(ctx, parameters)
	return doc, listener.String(), err
}

// Open reads a report or a saved reply of /signals, gpuprof's or Graphsignal's.
func Open(path string) (*document.Document, error) {
	name := display.OneLine(path)
	file, err := os.Open(path)
	if err != nil {
		return nil, unreadable(name, err)
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil && info.Size() > maxDocumentBytes {
		return nil, unreadable(name, errTooLarge)
	}
	return read(file, name)
}

func read(from io.Reader, name string) (*document.Document, error) {
	data, err := readBounded(from)
	if err != nil {
		return nil, unreadable(name, err)
	}
	doc, err := Decode(data)
	if err != nil {
		return nil, fmt.Errorf("%s %w", name, err)
	}
	return doc, nil
}

func unreadable(name string, err error) error {
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		err = failed.Err
	}
	return fmt.Errorf("%s cannot be read: %w", name, err)
}

func readBounded(from io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(from, maxDocumentBytes+1))
	if len(data) > maxDocumentBytes {
		return nil, errTooLarge
	}
	return data, err
}
