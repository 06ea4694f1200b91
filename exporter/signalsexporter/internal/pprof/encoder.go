package pprof

import (
	"bufio"
	"strings"
	"unicode"

	"google.golang.org/protobuf/encoding/protowire"
)

// The fields of the message Profile in pprof's profile.proto. Those of the inner messages are given by their order.
const (
	sampleTypeField        = 1
	sampleField            = 2
	mappingField           = 3
	locationField          = 4
	functionField          = 5
	stringField            = 6
	timeField              = 9
	durationField          = 10
	periodTypeField        = 11
	commentField           = 13
	defaultSampleTypeField = 14
)

const onlyMapping = 1

// encoder writes a profile as it is made, with each table's entries where they are first needed.
// pprof's own package would hold every sample, and look up and sort the tags of each.
type encoder struct {
	// to keeps the first error, for its Flush.
	to        *bufio.Writer
	strings   map[string]uint64
	locations map[frame]uint64
	// outer and inner are room for a sample, and for one of its lists.
	outer, inner []byte
}

// frame is a function of the profile. Only a kernel has a symbol, and only the host's code a file.
type frame struct {
	name, symbol, file string
	line               int64
}

// locations and tags are parts of a sample, already encoded.
type (
	locations []byte
	tags      []byte
)

func newEncoder(to *bufio.Writer) *encoder {
	e := &encoder{to: to, strings: map[string]uint64{}, locations: map[frame]uint64{}}
	e.text("")
	return e
}

func appendBytes(to []byte, field protowire.Number, value []byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(to, field, protowire.BytesType), value)
}

// numbers encodes the fields from first on, and leaves out those that are zero.
func numbers(first protowire.Number, values ...uint64) (fields []byte) {
	for i, value := range values {
		if value != 0 {
			fields = protowire.AppendVarint(protowire.AppendTag(fields, first+protowire.Number(i), protowire.VarintType), value)
		}
	}
	return fields
}

func (e *encoder) write(field protowire.Number, value []byte) {
	_, _ = e.to.Write(appendBytes(e.to.AvailableBuffer(), field, value))
}

// text returns a place in the table of strings.
func (e *encoder) text(text string) uint64 {
	place, known := e.strings[text]
	if !known {
		place = uint64(len(e.strings))
		e.strings[text] = place
		e.write(stringField, []byte(printable(text)))
	}
	return place
}

// printable guards the terminal, to which pprof writes names as they are.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return unicode.ReplacementChar
	}, text)
}

// header takes the name and unit of each value, and which of them is the default and the period's.
func (e *encoder) header(start, length int64, types [][2]string, main int, comment string) {
	valueType := func(of [2]string) []byte { return numbers(1, e.text(of[0]), e.text(of[1])) }
	for _, each := range types {
		e.write(sampleTypeField, valueType(each))
	}
	e.write(periodTypeField, valueType(types[main]))
	// It says that it has functions, files and lines, so that pprof asks nobody for symbols.
	e.write(mappingField, numbers(1, onlyMapping, 0, 0, 0, e.text("gpuprof"), 0, 1, 1, 1))
	for field, value := range [...]uint64{
		timeField: uint64(start), durationField: uint64(length), commentField: e.text(comment), defaultSampleTypeField: e.text(types[main][0]),
	} {
		_, _ = e.to.Write(numbers(protowire.Number(field), value))
	}
}

// location appends a frame to a stack.
func (e *encoder) location(stack locations, of frame) locations {
	id := e.locations[of]
	if id == 0 {
		id = uint64(len(e.locations) + 1)
		// pprof would strip the template arguments of a name that equals its symbol.
		if e.locations[of] = id; printable(of.symbol) == printable(of.name) {
			of.symbol = ""
		}
		const lineField = 4
		e.write(functionField, numbers(1, id, e.text(of.name), e.text(of.symbol), e.text(of.file)))
		e.write(locationField, appendBytes(numbers(1, id, onlyMapping), lineField, numbers(1, id, uint64(of.line))))
	}
	return protowire.AppendVarint(stack, id)
}

func (e *encoder) tag(to tags, key, value string) tags {
	const labelField = 3
	return appendBytes(to, labelField, numbers(1, e.text(key), e.text(value)))
}

// sample takes its stack and its tags in parts.
func (e *encoder) sample(values []int64, stack []locations, all []tags) {
	const locationsField, valuesField = 1, 2
	list := e.inner[:0]
	for _, part := range stack {
		list = append(list, part...)
	}
	message := appendBytes(e.outer[:0], locationsField, list)
	list = list[:0]
	for _, value := range values {
		list = protowire.AppendVarint(list, uint64(value))
	}
	message = appendBytes(message, valuesField, list)
	for _, part := range all {
		message = append(message, part...)
	}
	e.write(sampleField, message)
	e.outer, e.inner = message, list
}
