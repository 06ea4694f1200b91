package document

import (
	"bytes"
	"encoding/json"
	"regexp"

	"github.com/gpuprof/gpuprof/internal/margin"
)

// Margins say how far the time and the share of a kernel or a category may be off. Each is half the width of the
// 95% interval: 0 for a measured figure, and null for one that is null. Older reports have none.
type Margins struct {
	NanosecondsMargin *int64   `json:"nanoseconds_margin"`
	ShareMargin       *float64 `json:"share_margin"`
	// Extrapolated is set for an estimate that rests mostly on samples from outside the window, or of other work.
	Extrapolated bool `json:"extrapolated"`

	// Part and Whole are what the margins were made from. Only the writer of a document has them, to fold entries.
	Part  margin.Part  `json:"-"`
	Whole margin.Whole `json:"-"`
}

// Suffix is what to write after a share: its margin if that matters, and a star if it is extrapolated.
func (m *Margins) Suffix(share *float64) string {
	if m.Extrapolated {
		return margin.Points(share, m.ShareMargin) + "*"
	}
	return margin.Points(share, m.ShareMargin)
}

// optionalKeys cannot match within a string, whose quotes are escaped. No tag would do, since elsewhere these keys are null.
var optionalKeys = regexp.MustCompile(`,"(\w+_margin|unattributed_reason|extrapolated)":(null|false)`)

// MarshalJSON leaves out the optional keys of a Lean summary that are null or false.
func (s Summary) MarshalJSON() ([]byte, error) {
	type plain Summary
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false) // The caller's encoder does, if it is set to.
	if err := encoder.Encode(plain(s)); err != nil || !s.Lean {
		return text.Bytes(), err
	}
	return optionalKeys.ReplaceAll(text.Bytes(), nil), nil
}
