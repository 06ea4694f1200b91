package engine

import (
	"math/rand/v2"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var shellVariables = []string{"MODEL=org/m", "SPACED=a b", "MORE=--disable-log-stats --seed 1", "EMPTY=", "STAR=*"}

func TestInlineScripts(t *testing.T) {
	for script, want := range map[string]string{
		"exec vllm serve m": "exec vllm serve m" + vllmTraces,
		"\nA=1 vllm serve \"$MODEL\" \\\n  --x '{\"a\": 1}'\n": `A=1 vllm serve "$MODEL" --x '{"a": 1}'` + vllmTraces,
		"vllm serve ${MODEL} $EMPTY $MORE":                     "vllm serve ${MODEL} --seed 1" + vllmTraces,
		"cd /a && sglang serve m":                              "cd /a && sglang serve m --enable-metrics",
		". venv/bin/activate\nsglang serve m":                  ". venv/bin/activate\n sglang serve m --enable-metrics",
		// What these mean is known only once they run.
		"sglang serve m | tee log": "", "sglang serve m &": "", "sglang serve m # old": "", "sglang serve $(cat m)": "", "sglang serve `cat m`": "",
		"sglang serve $UNSET": "", "sglang serve $STAR": "", "sglang serve x$SPACED": "", "MODEL=x; sglang serve $MODEL": "",
		"sglang serve m; echo done": "", "cat <<END\nsglang serve m": "", "sglang serve 'm": "",
	} {
		if want == "" {
			want = script
		}
		setup := Configure(Process{Args: []string{"bash", "-ec", script}, Env: shellVariables}, newLender(t, everyClue).Offer)
		assert.Equal(t, []string{"bash", "-ec", want}, setup.Args)
	}
}

func TestInlineScriptsAreReadAndWrittenAsARealShellDoes(t *testing.T) {
	output := func(args []string) string {
		cmd := exec.Command(args[0], args[1:]...)
		cmd.Env = shellVariables
		text, err := cmd.Output()
		require.NoError(t, err, "%q", args)
		return string(text)
	}
	pieces := []string{" ", " ", " ", "\t", " \\\n", "\\\n", "a", "-b=", "'c d'", `'"$'`, `"e '"`, `""`, "$MODEL", "${MODEL}", "$SPACED", `"$SPACED"`, "$EMPTY", `"$STAR"`}
	random, understood := rand.New(rand.NewPCG(3, 4)), 0
	for range 200 {
		chosen := []string{"printf '<%s>' first "}
		for range random.IntN(7) {
			chosen = append(chosen, pieces[random.IntN(len(pieces))])
		}
		script := strings.Join(chosen, "")
		args := []string{"/bin/sh", "-c", script}
		inline := readInlineScript(Process{Args: args, Env: shellVariables})
		if inline == nil {
			continue
		}
		understood++
		want := "<" + strings.Join(inline.last[3:], "><") + ">"
		require.Equal(t, want, output(args), "%q", script)
		require.Equal(t, want+"<it's $new>", output(inline.with(append(inline.last, "it's $new"))), "%q", script)
	}
	require.Greater(t, understood, 80)
}
