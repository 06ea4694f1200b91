package sidecar

import (
	"fmt"
	"strings"

	"go.uber.org/zap/zapcore"
)

// maxReasonBytes keeps a notice small enough to be sent whole or not at all.
const maxReasonBytes = 1024

// noticeCore picks out of the Collector's log the few entries that a user should see.
type noticeCore struct{ send func(Notice) }

func (noticeCore) Enabled(level zapcore.Level) bool    { return level >= zapcore.InfoLevel }
func (c noticeCore) With([]zapcore.Field) zapcore.Core { return c }
func (noticeCore) Sync() error                         { return nil }

func (c noticeCore) Check(entry zapcore.Entry, checked *zapcore.CheckedEntry) *zapcore.CheckedEntry {
	return checked.AddCore(entry, c)
}

func (c noticeCore) Write(entry zapcore.Entry, fields []zapcore.Field) error {
	if state, ok := strings.CutPrefix(entry.Message, "source is "); ok && entry.Level >= zapcore.WarnLevel {
		c.send(Notice{Kind: SourceTrouble, State: state, Source: field(fields, "source"), Reason: field(fields, "reason")})
	} else if strings.HasPrefix(entry.Message, "Exporting failed") {
		c.send(Notice{Kind: ExportTrouble, Reason: field(fields, "error")})
	}
	return nil
}

func field(fields []zapcore.Field, key string) string {
	values := zapcore.NewMapObjectEncoder()
	for _, f := range fields {
		if f.Key == key {
			f.AddTo(values)
			text := fmt.Sprint(values.Fields[key])
			return text[:min(len(text), maxReasonBytes)]
		}
	}
	return ""
}
