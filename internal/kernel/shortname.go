package kernel

import (
	"strings"
	"unicode"
)

const (
	maxShortNameBytes = 96
	ellipsis          = "..."
)

// shortName is the function's name, followed for a wrapper by what it runs.
func shortName(name parsedName) string {
	function := printable(displayName(name.function))
	if function == "" {
		return "(unnamed)"
	}
	if name.inner.name == "" {
		return shorten(function, maxShortNameBytes)
	}
	function = shorten(function, maxShortNameBytes/2)
	inner := shorten(printable(displayName(name.inner)), maxShortNameBytes-len(function)-len("<>"))
	return function + "<" + inner + ">"
}

// displayName keeps the innermost scope where the name alone would say nothing,
// as in "gemvx::kernel".
func displayName(id identifier) string {
	switch strings.ToLower(id.name) {
	case "kernel", "kernel2", "run", "main", "functor", "impl", "apply", "invoke":
		if len(id.scopes) > 0 {
			return id.scopes[len(id.scopes)-1] + "::" + id.name
		}
	}
	return id.name
}

// printable replaces invalid UTF-8 and whatever could disturb a terminal or a
// tab-separated line.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if r == unicode.ReplacementChar || !unicode.IsPrint(r) {
			return '?'
		}
		return r
	}, text)
}

// shorten cuts text to limit bytes, between characters. The copy lets go of the
// long demangled name that text is a slice of.
func shorten(text string, limit int) string {
	if len(text) <= limit {
		return strings.Clone(text)
	}
	return strings.ToValidUTF8(text[:limit-len(ellipsis)], "") + ellipsis
}
