package client

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/gpuprof/gpuprof/internal/base/display"
	"github.com/gpuprof/gpuprof/internal/model/document"
)

const wanted = "want a report of `gpuprof run --report` or a reply of /signals"

const otherEncoding = "is neither UTF-8 nor UTF-16 with a byte order mark; save it as UTF-8"

// mistakes are what gets saved in place of a document, by how each begins.
var mistakes = []struct{ start, is string }{
	{"\x1f\x8b", "is compressed with gzip; unpack it first"},
	{"PK\x03\x04", "is a zip archive; unpack it first"},
	{"{\x00", otherEncoding},
	{"\x00{", otherEncoding},
	{"\x00\x00", otherEncoding},
	{"<", "is HTML or XML; " + wanted},
	{"HTTP/", "begins with HTTP headers; save it without curl's -i"},
	{"StatusCode", "is PowerShell's description of a reply; save it with Invoke-WebRequest -OutFile"},
	{"# HELP", "is a page of Prometheus metrics; " + wanted},
	{"# TYPE", "is a page of Prometheus metrics; " + wanted},
}

// outline is the keys that tell what a JSON object is.
type outline struct {
	Schema, Error, Profiler any
	PayloadNS               presence `json:"payload_ns"`
	Summary, Metrics        presence
	Buckets, TraceEvents    presence
}

// presence is true for a key that has a value.
type presence bool

func (p *presence) UnmarshalJSON(value []byte) error {
	*p = string(value) != "null"
	return nil
}

// Decode reads a document of gpuprof's or of Graphsignal's, in UTF-8, or in UTF-16 with a byte order mark.
// An error is a predicate, such as "is empty", for the caller to put a name before.
func Decode(data []byte) (*document.Document, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return nil, fmt.Errorf("is not text: %w", err)
	}
	if doc := decodeSound(text); doc != nil {
		return checked(doc)
	}
	keys, err := readOutline(text)
	if err != nil {
		return nil, err
	}
	schema, versioned := keys.Schema.(float64)
	refusal, refused := keys.Error.(string)
	switch {
	case versioned && bool(keys.Buckets):
		return nil, errors.New("is from /timeline; " + wanted)
	case versioned && keys.Profiler != nil:
		return decodeOwn(text, schema, keys)
	case keys.Schema == nil && keys.Profiler != nil && bool(keys.PayloadNS && keys.Metrics):
		return decodeGraphsignal(text)
	case refused:
		return nil, fmt.Errorf("is a server's refusal: %s", display.OneLine(refusal))
	case bool(keys.TraceEvents):
		return nil, errors.New("is a Chrome or PyTorch trace; " + wanted)
	}
	return nil, errors.New("is JSON, but neither gpuprof nor Graphsignal wrote it; " + wanted)
}

// decodeSound spares a sound document of ours the reading of its outline, which takes as long again. It returns nil for any other text.
func decodeSound(text []byte) *document.Document {
	var own struct {
		document.Document
		Summary *document.Summary `json:"summary"`
	}
	if checkSize(text) != nil || json.Unmarshal(text, &own) != nil || own.Schema != document.Schema || own.Profiler.Name == "" || own.Summary == nil {
		return nil
	}
	own.Document.Summary = *own.Summary
	return &own.Document
}

func readOutline(text []byte) (keys outline, err error) {
	content := bytes.TrimSpace(text)
	if len(content) == 0 {
		return keys, errors.New("is empty")
	}
	for _, mistake := range mistakes {
		if bytes.HasPrefix(content, []byte(mistake.start)) {
			return keys, errors.New(mistake.is)
		}
	}
	if content[0] != '{' {
		return keys, errors.New("is not a JSON object; " + wanted)
	}
	// Whatever saved a cut-off text may have ended its last line, or left half a character, and a crash may have left zeros.
	text = bytes.TrimRight(text, " \t\r\n\x00\ufffd")
	if err := checkSize(text); err != nil {
		return keys, err
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	err = decoder.Decode(&keys)
	if broken, ok := errors.AsType[*json.SyntaxError](err); ok {
		return keys, fmt.Errorf("is damaged at %s: %s", position(text, broken.Offset-1), display.OneLine(broken.Error()))
	}
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF):
		return keys, fmt.Errorf("is cut off: its JSON ends unfinished at %s", position(text, int64(len(text))))
	case err != nil:
		return keys, misshapen(err)
	case decoder.InputOffset() < int64(len(text)):
		return keys, fmt.Errorf("goes on after its JSON object, which ends at %s; want one document to a file", position(text, decoder.InputOffset()-1))
	}
	return keys, nil
}

func position(text []byte, offset int64) string {
	before := text[:min(max(offset, 0), int64(len(text)))]
	return fmt.Sprintf("line %d, column %d", 1+bytes.Count(before, []byte("\n")), len(before)-bytes.LastIndexByte(before, '\n'))
}

func checkSchema(schema float64) error {
	switch {
	case schema > document.Schema:
		return fmt.Errorf("has format version %v, and this gpuprof reads version %d; use a newer gpuprof", schema, document.Schema)
	case schema != document.Schema:
		return fmt.Errorf("has format version %v, which no gpuprof has written", schema)
	}
	return nil
}

func decodeOwn(text []byte, schema float64, keys outline) (*document.Document, error) {
	if err := checkSchema(schema); err != nil {
		return nil, err
	}
	if !keys.Summary {
		return nil, errors.New("has no summary; " + wanted + ", with all its keys")
	}
	var doc document.Document
	if err := unmarshal(text, &doc); err != nil {
		return nil, err
	}
	return checked(&doc)
}

func checked(doc *document.Document) (*document.Document, error) {
	if doc.Window.StartNS < 0 || doc.Window.EndNS < doc.Window.StartNS {
		return nil, errors.New("is damaged: its window ends before it starts")
	}
	doc.Summary.SetTimesPerCall() // A view=summary may have had no room for them, and an older report has none.
	return doc, nil
}

func unmarshal(text []byte, into any) error {
	if err := json.NewDecoder(bytes.NewReader(text)).Decode(into); err != nil {
		return misshapen(err)
	}
	return nil
}

func misshapen(err error) error {
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		kind, _, _ := strings.Cut(wrong.Value, " ")
		return fmt.Errorf("is damaged: %s has a JSON %s that does not fit there", display.OneLine(wrong.Field), kind)
	}
	return fmt.Errorf("is damaged: %s", display.OneLine(err.Error()))
}
