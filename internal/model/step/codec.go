package step

import (
	"encoding/binary"

	"github.com/gpuprof/gpuprof/internal/model/sample"
)

// The formats of the payloads. Each has its type's fields as varints, with a length before each text and list.
// Records hold them, so they never change.
const (
	LogFormat     = "gpuprof.steps.v2"
	ExcerptFormat = "gpuprof.excerpt.v2"
)

// Payload is a *Log or an *Excerpt.
type Payload interface{ code(c *codec) }

// Append encodes a payload.
func Append(to []byte, payload Payload) []byte {
	c := codec{written: to}
	payload.code(&c)
	return c.written
}

// Decode fills an empty payload, and tells whether the data was one. It is safe on any bytes.
func Decode(data []byte, into Payload) bool {
	c := codec{reads: true, from: sample.NewDecoder(data)}
	into.code(&c)
	return !c.from.Failed() && !c.from.More()
}

// codec either writes or reads each field that it is given, so that a format is described once.
type codec struct {
	reads   bool
	written []byte
	from    sample.Decoder
	// end is that of the span before, from which the next one's start counts.
	end int64
}

func number[Number int | int64 | uint32](c *codec, field *Number) {
	if c.reads {
		*field = Number(c.from.Signed())
	} else {
		c.written = binary.AppendVarint(c.written, int64(*field))
	}
}

func (c *codec) flag(field *bool) {
	var set int
	if *field {
		set = 1
	}
	if number(c, &set); c.reads {
		*field = set != 0
	}
}

func (c *codec) text(field *string) {
	if c.reads {
		*field = string(c.from.Bytes())
	} else {
		c.written = append(binary.AppendUvarint(c.written, uint64(len(*field))), *field...)
	}
}

func (c *codec) span(at, length *int64) {
	gap := *at - c.end
	if number(c, &gap); c.reads {
		*at = c.end + gap
	}
	number(c, length)
	c.end = *at + *length
}

// list grows only as entries are read, since its length may be false.
func list[Entry any](c *codec, field *[]Entry, code func(*codec, *Entry)) {
	length := len(*field)
	number(c, &length)
	for i := 0; i < length && !c.from.Failed(); i++ {
		if c.reads {
			*field = append(*field, *new(Entry))
		}
		code(c, &(*field)[i])
	}
}

func (l *Log) code(c *codec) { list(c, (*[]Step)(l), (*codec).step) }

func (c *codec) step(s *Step) {
	c.span(&s.At, &s.Length)
	number(c, &s.Count)
	c.text(&s.Phase)
	number(c, &s.Batch)
	c.flag(&s.Inferred)
	isSlow := s.Slow != nil
	if c.flag(&isSlow); !isSlow {
		return
	}
	if c.reads {
		s.Slow = new(Slow)
	}
	number(c, &s.Slow.Usual)
	c.text(&s.Slow.Cause)
	c.text(&s.Slow.Stack)
	c.text(&s.Slow.Kernel)
}

func (e *Excerpt) code(c *codec) {
	list(c, &e.Texts, (*codec).text)
	list(c, &e.Kernels, (*codec).launch)
	list(c, &e.Replays, (*codec).launch)
	list(c, &e.Waits, func(c *codec, wait *Span) { c.span(&wait.At, &wait.Length) })
	list(c, &e.HostWork, (*codec).host)
}

func (c *codec) launch(l *Launch) {
	c.span(&l.At, &l.Length)
	number(c, &l.Name)
	number(c, &l.Ranges)
	number(c, &l.Stream)
	c.flag(&l.Measured)
}

func (c *codec) host(h *Host) {
	c.span(&h.At, &h.Length)
	number(c, &h.Cause)
	number(c, &h.Stack)
}
