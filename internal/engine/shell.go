package engine

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

var (
	shellName    = regexp.MustCompile(`^(ba|da|z|k|a)?sh$`)
	shellShebang = regexp.MustCompile(`^#![^\n]*[/ ](ba|da|z|k|a)?sh\b`)
	// commandOption matches -c, alone or after letters that do not take a value.
	commandOption = regexp.MustCompile(`^-[elux]*c$`)
	// plainScript matches words that a shell takes as they stand, after any earlier commands that are as plain.
	plainScript = regexp.MustCompile(`^((?:[\w@%+=:,./ \t~$-]+(?:&&|;))*)([\w@%+=:,./ \t-]+)\s*$`)
	plainWord   = regexp.MustCompile(`^[\w@%+=:,./-]+$`)
)

// inlineScript is `sh -c TEXT`, where TEXT ends in one plain command.
type inlineScript struct {
	shell   []string
	earlier string
	// last is that command, behind an `env` of our own that takes its assignments.
	last []string
	// opaque is set if a profile or the earlier commands may change its surroundings.
	opaque bool
}

func readInlineScript(args []string) *inlineScript {
	if len(args) != 3 || !shellName.MatchString(filepath.Base(args[0])) || !commandOption.MatchString(args[1]) {
		return nil
	}
	parts := plainScript.FindStringSubmatch(args[2])
	if parts == nil {
		return nil
	}
	return &inlineScript{
		shell: args[:2], earlier: parts[1], last: append([]string{"env"}, strings.Fields(parts[2])...),
		opaque: parts[1] != "" || strings.Contains(args[1], "l"),
	}
}

// with returns the shell's command line, given what has become of last.
func (s *inlineScript) with(last []string) []string {
	words := slices.Clone(last[1:])
	for i, word := range words {
		if !plainWord.MatchString(word) {
			words[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return slices.Concat(s.shell, []string{strings.TrimSpace(s.earlier + " " + strings.Join(words, " "))})
}

// scriptText returns the words of a command that runs a shell, with those of its script, or else "".
func scriptText(process Process) string {
	text, isShell := strings.Join(process.Args, " "), false
	for i, word := range process.Args {
		afterShell := isShell
		isShell = isShell || shellName.MatchString(filepath.Base(word))
		if found, err := exec.LookPath(word); err == nil && i == 0 {
			word = found
		}
		if content, err := readFile(process.path(word)); err == nil && (afterShell || shellShebang.Match(content)) {
			return text + "\n" + string(content)
		}
	}
	if isShell {
		return text
	}
	return ""
}

// mentionedIn tells whether a script names the engine's program, itself or through a variable.
func (e *Engine) mentionedIn(script string, process Process) bool {
	script += os.Expand(script, process.getenv)
	return slices.ContainsFunc(e.programs, func(program string) bool { return strings.Contains(script, program) })
}
