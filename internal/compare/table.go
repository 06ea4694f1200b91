package compare

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/gpuprof/gpuprof/internal/document"
)

const (
	maxNameRunes    = 60
	maxSettingRunes = 50
	maxLineRunes    = 110
	// maxListed bounds the lists of a table that KeepTop does not.
	maxListed = 20
)

type page struct{ strings.Builder }

// paragraph wraps text, and indents the lines after the first as far as the prefix goes.
func (p *page) paragraph(prefix, text string) {
	line, indent := prefix, strings.Repeat(" ", len(prefix))
	for i, word := range strings.Fields(text) {
		if i > 0 && utf8.RuneCountInString(line+word) >= maxLineRunes {
			p.WriteString(line + "\n")
			line = indent
		} else if i > 0 {
			line += " "
		}
		line += word
	}
	p.WriteString(line + "\n")
}

// grid writes columns, each aligned as its letter says: l or r. The first line is the heading.
func (p *page) grid(alignment string, lines [][]string) {
	if len(lines) < 2 {
		return
	}
	widths := make([]int, len(alignment))
	for _, line := range lines {
		for i, cell := range line {
			widths[i] = max(widths[i], utf8.RuneCountInString(cell))
		}
	}
	p.WriteString("\n")
	for _, line := range lines {
		var text strings.Builder
		for i, cell := range line {
			if alignment[i] == 'l' {
				fmt.Fprintf(&text, "%-*s  ", widths[i], cell)
			} else {
				fmt.Fprintf(&text, "%*s  ", widths[i], cell)
			}
		}
		p.WriteString(strings.TrimRight(text.String(), " ") + "\n")
	}
}

// Text returns the comparison as tables for a terminal.
func (c *Comparison) Text() string {
	var p page
	p.paragraph("", c.Headline)
	p.WriteString("\n")
	p.paragraph("A: ", c.A.text())
	p.paragraph("B: ", c.B.text())
	p.paragraph("", c.Normalisation.Explanation)
	p.totals(c.Totals)
	p.rows("category", c.Categories, maxListed)
	heading := "kernel"
	if c.Appeared+c.Vanished > 0 {
		heading += fmt.Sprintf(" (%d appeared, %d vanished)", c.Appeared, c.Vanished)
	}
	p.rows(heading, c.Kernels, len(c.Kernels))
	p.rows("copy", c.Copies, maxListed)
	p.differences(c.Differences)
	notes := slices.Clone(c.Notes[:min(len(c.Notes), maxListed)])
	if c.hasEstimates() {
		notes = append(notes, "~ marks an estimate.")
	}
	if len(notes) > 0 {
		p.WriteString("\n")
	}
	for _, note := range notes {
		p.paragraph("* ", note)
	}
	return p.String()
}

func (c *Comparison) hasEstimates() bool {
	return slices.ContainsFunc(c.Totals, func(t Total) bool { return t.Estimated }) ||
		slices.ContainsFunc(slices.Concat(c.Categories, c.Kernels), func(r Row) bool { return r.A.Estimated || r.B.Estimated })
}

func (s Side) text() string {
	span := "a window of "
	if s.WholeRun {
		span = "a whole run of "
	}
	text := clip(s.Name, maxLineRunes) + ", " + span + duration(float64(s.Window.EndNS-s.Window.StartNS))
	if s.Errors > 0 {
		text += "; " + plural(int(s.Errors), "error")
	}
	if len(s.Findings) > 0 {
		text += "; findings: " + clip(strings.Join(s.Findings, ", "), maxLineRunes)
	}
	return text
}

func (p *page) totals(totals []Total) {
	lines := [][]string{{"total", "A", "B", "change", ""}}
	for _, total := range totals {
		verdict := *cmp.Or(total.Verdict, new(""))
		if verdict == unclear {
			verdict = fmt.Sprintf("within the noise of %v%%", *total.NoisePercent)
		}
		lines = append(lines, []string{total.label, total.text(total.A), total.text(total.B), signedPercent(total.ChangePercent), verdict})
	}
	p.grid("lrrrl", lines)
}

func (t Total) text(value *float64) string {
	switch {
	case value == nil:
		return notMeasured
	case t.Unit == unitRatio:
		return marked(fmt.Sprintf("%.1f%%", 100**value), t.Estimated)
	case t.Unit == unitRate:
		return figure(*value)
	case t.Unit == unitSeconds:
		return marked(duration(*value*1e9), t.Estimated)
	default:
		return marked(duration(*value), t.Estimated)
	}
}

// rows puts the name last, where its width on a terminal moves no other column.
func (p *page) rows(heading string, rows []Row, limit int) {
	lines := [][]string{{"A", "B", "change", "", "per call", heading}}
	for _, row := range rows[:min(len(rows), limit)] {
		name := clip(cmp.Or(row.ShortName, row.Name), maxNameRunes)
		if row.Category != "" && row.Name != document.Other {
			name += " [" + clip(row.Category, maxNameRunes) + "]"
		}
		change := signedPercent(row.ChangePercent)
		if row.isArrival() {
			change = row.Status
		} else if row.Status == unlisted {
			change = "or more"
		}
		perCall := signedPercent(published(percentChange(valueOf(row.A.NanosecondsPerCall), valueOf(row.B.NanosecondsPerCall))))
		lines = append(lines, []string{
			row.A.text(), row.B.text(), marked(signedDuration(valueOf(row.ChangeNanoseconds)), row.A.Estimated || row.B.Estimated), change, perCall, name,
		})
	}
	p.grid("rrrrrl", lines)
	p.more(len(rows) - limit)
}

func (u Usage) text() string {
	if u.AtMostNanoseconds != nil {
		return "<" + duration(*u.AtMostNanoseconds)
	}
	return marked(duration(valueOf(u.Nanoseconds)), u.Estimated)
}

func (p *page) differences(differences []Difference) {
	lines, unset := [][]string{{"differs", "A", "B"}}, new("(not set)")
	for _, each := range differences[:min(len(differences), maxListed)] {
		a, b := whereTheyDiffer(*cmp.Or(each.A, unset), *cmp.Or(each.B, unset), maxSettingRunes)
		lines = append(lines, []string{clip(each.Name, maxSettingRunes), a, b})
	}
	p.grid("lll", lines)
	p.more(len(differences) - maxListed)
}

func (p *page) more(count int) {
	if count > 0 {
		fmt.Fprintf(p, "(and %d more)\n", count)
	}
}
