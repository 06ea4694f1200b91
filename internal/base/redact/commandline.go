package redact

import (
	"regexp"
	"strings"
)

const (
	maxArguments    = 256
	maxWordBytes    = 200
	maxCommandBytes = 2048
)

var (
	flagName  = regexp.MustCompile(`^--?[A-Za-z][\w.-]{0,63}$`)
	plainWord = regexp.MustCompile(`^[\w./:=,@+~-]*$`)
	number    = regexp.MustCompile(`^-?\d{1,7}(\.\d+)?$`)
	pathLike  = regexp.MustCompile(`/|\.(py|sh|gguf|json|ya?ml|toml|engine|onnx|safetensors)$`)
	// textFlag matches the flags whose value is a prompt or a program, however short.
	textFlag = regexp.MustCompile(`(?i)^-([a-z]?c|[dpeiqrt]|sys)$|prompt|message|system|text|input|query|question|instruct|` +
		`content|grammar|template|prefix|suffix|stop|quick|eval|exec|command|code|data|json|body|user|chat`)
	subcommand = regexp.MustCompile(`^(serve|server|run|run-batch|launch|start|bench|latency|throughput|generate|chat|complete|train|python[\d.]*)$`)
)

// CommandLine shows how a program was configured. A prompt can be any argument, so only
// what looks like a flag, a setting, a path or a subcommand is kept.
func CommandLine(args []string) []string {
	shown := Args(args[:min(len(args), maxArguments)])
	// A process that sets its title puts all of it in the first argument.
	program, rest, _ := strings.Cut(shown[0], " ")
	words := []string{plainOrOmitted(program)}
	if strings.TrimSpace(rest) != "" {
		words = append(words, Omitted)
	}
	length, previous := len(program), program
	for _, arg := range shown[1:] {
		if arg == "" {
			continue
		}
		word := showArgument(arg, previous)
		if length += len(word) + 1; length > maxCommandBytes {
			return append(words, "…")
		}
		if word != Omitted || previous != Omitted {
			words = append(words, word)
		}
		if previous = word; strings.HasSuffix(word, Omitted) {
			previous = Omitted
		}
	}
	if len(args) > maxArguments {
		words = append(words, "…")
	}
	return words
}

// showArgument is given the argument before as it was shown.
func showArgument(arg, previous string) string {
	flag, value, assigned := strings.Cut(arg, "=")
	switch {
	case arg == "--" || arg == Mask || flagName.MatchString(arg):
		return arg
	case assigned && flagName.MatchString(flag):
		return flag + "=" + showValue(flag, value)
	case flagName.MatchString(previous):
		return showValue(previous, arg)
	case previous == Omitted:
		return Omitted // It may be the rest of an unquoted sentence.
	case previous == "serve" || subcommand.MatchString(arg) || pathLike.MatchString(arg) || number.MatchString(arg):
		return plainOrOmitted(arg)
	}
	return Omitted
}

func showValue(flag, value string) string {
	if textFlag.MatchString(flag) && !number.MatchString(value) && value != Mask {
		return Omitted
	}
	return plainOrOmitted(value)
}

func plainOrOmitted(word string) string {
	if len(word) > maxWordBytes || !plainWord.MatchString(strings.ReplaceAll(word, Mask, "")) {
		return Omitted
	}
	return word
}
