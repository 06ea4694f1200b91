package store

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/gpuprof/gpuprof/internal/document"
	"github.com/gpuprof/gpuprof/internal/vocab"
)

const (
	// The first errors are the likely cause of the rest, so they stay when the list is full.
	maxErrors, keptFirst = 100, 50
	// maxBursts bounds what is known of when one error's repeats came.
	maxBursts = 512

	maxMessage, maxException = 4 << 10, 16 << 10
)

// errorTags maps the attributes of a log record to the tags of an error.
var errorTags = map[string]string{
	vocab.ResPID: vocab.ResPID, vocab.ResRank: vocab.ResRank, vocab.LogOrigin: "scope.name",
	vocab.LogStream: "stream", vocab.AttrHWID: "device.uuid",
}

// errorLog is a run's failures in the order in which they began. The zero value is empty.
type errorLog struct {
	groups []*errorGroup
	// other holds the counts of the groups that made way.
	other errorGroup
}

type errorGroup struct {
	fingerprint string
	example     document.Error
	bursts      []burst
}

type burst struct{ first, last, count int64 }

func (l *errorLog) add(record plog.LogRecord, now time.Time) {
	attributes := record.Attributes()
	class := vocab.Text(attributes, vocab.LogClass)
	if class == "" && record.SeverityNumber() < plog.SeverityNumberError {
		return
	}
	message := clip(record.Body().AsString(), maxMessage)
	fingerprint := cmp.Or(vocab.Text(attributes, vocab.LogFingerprint), class+" "+message)
	at := slices.IndexFunc(l.groups, func(g *errorGroup) bool { return g.fingerprint == fingerprint })
	if at < 0 {
		if len(l.groups) == maxErrors {
			for _, each := range l.groups[keptFirst].bursts {
				l.other.note(each)
			}
			l.groups = slices.Delete(l.groups, keptFirst, keptFirst+1)
		}
		at = len(l.groups)
		l.groups = append(l.groups, &errorGroup{fingerprint: fingerprint, example: newError(record, class, message)})
	}
	count := int64(1)
	if repeats, ok := attributes.Get(vocab.LogCount); ok {
		count = max(1, repeats.Int())
	}
	when := int64(cmp.Or(record.Timestamp(), record.ObservedTimestamp(), pcommon.NewTimestampFromTime(now)))
	l.groups[at].note(burst{when, when, count})
}

func newError(record plog.LogRecord, class, message string) document.Error {
	entry := document.Error{Level: "error", Message: message, Class: cmp.Or(class, "other"), Tags: map[string]string{}}
	if severity := record.SeverityNumber(); severity >= plog.SeverityNumberFatal {
		entry.Level = "critical"
	} else if severity < plog.SeverityNumberError {
		entry.Level = "warning"
	}
	if trace := vocab.Text(record.Attributes(), vocab.LogStacktrace); trace != "" {
		entry.Exception = new(clip(trace, maxException))
	}
	for attribute, tag := range errorTags {
		if value := vocab.Text(record.Attributes(), attribute); value != "" {
			entry.Tags[tag] = clip(value, 256)
		}
	}
	return entry
}

// clip keeps both ends, since a traceback's last line matters most.
func clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit/2]+" … "+text[len(text)-limit/2:], "")
}

func (g *errorGroup) note(next burst) {
	if n := len(g.bursts); n > 0 && g.bursts[n-1].last/1e9 == next.last/1e9 {
		g.bursts[n-1] = g.bursts[n-1].join(next)
		return
	}
	if g.bursts = append(g.bursts, next); len(g.bursts) > maxBursts {
		// Halve the resolution of the older half.
		for i := range maxBursts / 4 {
			g.bursts[i] = g.bursts[2*i].join(g.bursts[2*i+1])
		}
		g.bursts = slices.Delete(g.bursts, maxBursts/4, maxBursts/2)
	}
}

func (b burst) join(other burst) burst {
	if b.count == 0 {
		return other
	}
	return burst{min(b.first, other.first), max(b.last, other.last), b.count + other.count}
}

func (l *errorLog) within(start, end int64) []document.Error {
	var found []document.Error
	report := func(entry document.Error, bursts []burst) {
		var all burst
		for _, each := range bursts {
			if each.first > start && each.first <= end {
				all = all.join(each)
			}
		}
		if all.count > 0 {
			entry.Count, entry.FirstNS, entry.LogNS = all.count, all.first, all.last
			found = append(found, entry)
		}
	}
	for _, group := range l.groups {
		report(group.example, group.bursts)
	}
	slices.SortStableFunc(found, func(a, b document.Error) int { return cmp.Compare(a.FirstNS, b.FirstNS) })
	report(document.Error{Level: "error", Message: document.Other, Class: "other", Tags: map[string]string{}}, l.other.bursts)
	return found
}
