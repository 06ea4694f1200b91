package engine

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// The part of the shell's grammar whose meaning can be told without running it.
const (
	plainLetter  = `[\w@%+=:,./-]`
	variableUse  = `\$\w+|\$\{\w+\}`
	wordPart     = plainLetter + `+|` + variableUse + `|'[^']*'|"(?:[^"\\$\x60]|` + variableUse + `)*"`
	wholeWord    = `(?:` + wordPart + `)+`
	wordGap      = `(?:\\\n)*[ \t](?:[ \t]|\\\n)*`
	plainCommand = `[\w@%+=:,./ \t~$-]*(?:&&|;|\n)`
)

var (
	// commandOption matches -c, alone or after letters that do not take a value.
	commandOption = regexp.MustCompile(`^-[elux]*c$`)
	plainScript   = regexp.MustCompile(`^((?:` + plainCommand + `)*)[ \t]*(` + wholeWord + `(?:` + wordGap + wholeWord + `)*)[ \t\n]*$`)
	shellWord     = regexp.MustCompile(wholeWord)
	shellWordPart = regexp.MustCompile(wordPart)
	loneVariable  = regexp.MustCompile(`^(?:` + variableUse + `)$`)
	plainWord     = regexp.MustCompile(`^` + plainLetter + `+$`)
)

// inlineScript is `sh -c TEXT`, where TEXT ends in one plain command.
type inlineScript struct {
	shell   []string
	earlier string
	typed   []typedWord
	// last is that command, behind an `env` of our own that takes its assignments.
	last []string
	// opaque is set if a profile or the earlier commands may change its surroundings.
	opaque bool
}

// typedWord is a word as it stands in the script, and the arguments that the shell makes of it.
type typedWord struct {
	text      string
	arguments []string
}

func readInlineScript(process Process) *inlineScript {
	args := process.Args
	if len(args) != 3 || !shellName.MatchString(filepath.Base(args[0])) || !commandOption.MatchString(args[1]) {
		return nil
	}
	parts := plainScript.FindStringSubmatch(args[2])
	if parts == nil {
		return nil
	}
	script := &inlineScript{
		shell: args[:2], earlier: parts[1], last: []string{"env"},
		opaque: strings.TrimSpace(parts[1]) != "" || strings.Contains(args[1], "l"),
	}
	if script.opaque {
		process.Env = nil
	}
	for _, text := range shellWord.FindAllString(parts[2], -1) {
		arguments, known := expand(text, process)
		if !known {
			return nil
		}
		script.typed, script.last = append(script.typed, typedWord{text, arguments}), append(script.last, arguments...)
	}
	return script
}

// expand gives up on a variable that is not in the environment, since the shell may have its own, and on any pattern.
func expand(text string, process Process) (arguments []string, known bool) {
	known = true
	substitute := func(part string) string {
		return os.Expand(part, func(name string) string {
			value, set := process.lookupEnv(name)
			known = known && set
			return value
		})
	}
	if loneVariable.MatchString(text) {
		arguments = strings.FieldsFunc(substitute(text), func(c rune) bool { return c == ' ' || c == '\t' || c == '\n' })
		return arguments, known && !slices.ContainsFunc(arguments, func(each string) bool { return !plainWord.MatchString(each) })
	}
	argument := shellWordPart.ReplaceAllStringFunc(text, func(part string) string {
		switch part[0] {
		case '\'':
			return part[1 : len(part)-1]
		case '"':
			return substitute(part[1 : len(part)-1])
		}
		part = substitute(part)
		known = known && plainWord.MatchString(part)
		return part
	})
	return []string{argument}, known
}

// with returns the shell's command line, given what has become of last. Words that are unchanged stay as typed.
func (s *inlineScript) with(last []string) []string {
	var words []string
	for rest := last[1:]; len(rest) > 0; {
		word := typedWord{quoted(rest[0]), rest[:1]}
		if at := slices.IndexFunc(s.typed, func(each typedWord) bool { return each.begins(rest) }); at >= 0 {
			word = s.typed[at]
		}
		words, rest = append(words, word.text), rest[len(word.arguments):]
	}
	return slices.Concat(s.shell, []string{strings.TrimSpace(s.earlier + " " + strings.Join(words, " "))})
}

func (w typedWord) begins(arguments []string) bool {
	count := len(w.arguments)
	return count > 0 && count <= len(arguments) && slices.Equal(w.arguments, arguments[:count])
}

func quoted(word string) string {
	if plainWord.MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
