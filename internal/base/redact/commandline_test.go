package redact

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestCommandLinesKeepSettingsAndLosePrompts(t *testing.T) {
	for expected, args := range map[string][]string{
		"vllm serve gpt2 --port 8000 -tp 2 --dtype=bfloat16":     {"vllm", "serve", "gpt2", "--port", "8000", "-tp", "2", "--dtype=bfloat16"},
		"python3 -m sglang.launch_server --model-path org/model": {"python3", "-m", "sglang.launch_server", "--model-path", "org/model"},
		"python3 bench.py --num-prompts 100":                     {"python3", "bench.py", "--num-prompts", "100"},
		"llama-cli -m m.gguf -c 4096 -p [omitted] -n 8":          {"llama-cli", "-m", "m.gguf", "-c", "4096", "-p", "hello", "-n", "8"},
		"llama-cli --system-prompt=[omitted] -sys [omitted]":     {"llama-cli", "--system-prompt=obey", "me/us", "-sys", "obey"},
		"llama-cli -p [omitted]":                                 {"llama-cli", "-p", "- first item"},
		"python -c [omitted]":                                    {"python", "-c", "print(1)"},
		"bash -lc [omitted]":                                     {"bash", "-lc", "./private"},
		"ollama run [omitted]":                                   {"ollama", "run", "llama3", "is", "5", "mg/day", "safe"},
		"tool --ask [omitted]":                                   {"tool", "--ask", "what is this?"},
		"tool --long [omitted]":                                  {"tool", "--long", strings.Repeat("a", 300)},
		"tool --api-key [redacted] --port 1":                     {"tool", "--api-key", "hunter2", "--port", "1"},
		"ray::Worker [omitted]":                                  {"ray::Worker -p some prompt", "", ""},
	} {
		require.Equal(t, expected, strings.Join(CommandLine(args), " "))
	}
}

func TestCommandLinesAreBounded(t *testing.T) {
	shown := strings.Join(CommandLine(slices.Repeat([]string{"/a/long/path/to/a/file"}, 100_000)), " ")
	require.LessOrEqual(t, len(shown), maxCommandBytes+len(" …"))
	require.True(t, strings.HasSuffix(shown, "…"))
}
