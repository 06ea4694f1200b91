package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/gpuprof/gpuprof/testbed/harness"
)

var (
	everyCall    = harness.Path("testbed/e2e/testdata/probes/every_call.c")
	hostWarnings = strings.Fields("-Wall -Wextra -Wpedantic -Wconversion -Wsign-conversion -Wshadow -Wundef -Wcast-qual -Wcast-align -Werror")
)

// guideExample saves the guide's example in that language.
func guideExample(t *testing.T, language, name string, renames ...string) string {
	t.Helper()
	guide, err := os.ReadFile(harness.Path("docs/probes.md"))
	require.NoError(t, err)
	found := regexp.MustCompile("(?s)```" + language + "\n(.*?)```").FindSubmatch(guide)
	require.NotNil(t, found)
	path := filepath.Join(t.TempDir(), name)
	require.NoError(t, os.WriteFile(path, []byte(strings.NewReplacer(renames...).Replace(string(found[1]))), 0o600))
	return path
}

// compile requires the compiler to say nothing, and returns what it made.
func compile(t *testing.T, compiler string, arguments ...[]string) string {
	t.Helper()
	made := filepath.Join(t.TempDir(), "made")
	cmd := exec.Command(compiler, append(slices.Concat(arguments...), "-I", harness.Path("native/include/gpuprof"), "-o", made)...)
	output, err := cmd.CombinedOutput()
	require.NoError(t, err, "%v\n%s", cmd, output)
	require.Empty(t, string(output), "%v", cmd)
	return made
}

// compiler finds one. With TEST_ALL_COMPILERS set, a missing one is a failure.
func compiler(t *testing.T, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil && os.Getenv("TEST_ALL_COMPILERS") == "" {
		t.Skipf("%s is not installed", name)
	}
	require.NoError(t, err)
	return path
}

func TestProbeHeaderCompilesWithoutWarningsOnTheHost(t *testing.T) {
	t.Parallel()
	const forC, forCPP = " -x c -Wstrict-prototypes", " -x c++ -Wold-style-cast -Wzero-as-null-pointer-constant"
	for _, name := range []string{"gcc", "clang"} {
		t.Run(name, func(t *testing.T) {
			for _, flags := range []string{
				"-std=c99 -O2" + forC, "-std=gnu17 -O0" + forC, "-std=c99 -DGPUPROF_DISABLE" + forC,
				"-std=c++11 -O2" + forCPP, "-std=c++20 -O0" + forCPP, "-std=c++11 -DGPUPROF_DISABLE" + forCPP,
			} {
				compile(t, compiler(t, name), hostWarnings, strings.Fields(flags), []string{"-c", everyCall})
			}
		})
	}
}

func TestProbeHeaderCompilesWithoutWarningsForGPUs(t *testing.T) {
	t.Parallel()
	t.Run("nvcc", func(t *testing.T) {
		flags := strings.Fields("-O2 -arch=sm_90 -Werror all-warnings -Xcompiler -Wall,-Wextra,-Werror " + guideExample(t, "cuda", "rows.cu"))
		compile(t, compiler(t, "nvcc"), flags, []string{"-std=c++11"})
		compile(t, compiler(t, "nvcc"), flags, []string{"-std=c++17", "-c", "-DGPUPROF_DISABLE"})
	})
	t.Run("hipcc", func(t *testing.T) {
		source := guideExample(t, "cuda", "rows.hip", "cuda_runtime.h", "hip/hip_runtime.h", "cuda", "hip")
		flags := strings.Fields("-O2 --offload-arch=gfx90a -Wall -Wextra -Werror -c " + source)
		compile(t, compiler(t, "hipcc"), flags, []string{"-std=c++11"})
		compile(t, compiler(t, "hipcc"), flags, []string{"-std=c++17", "-DGPUPROF_DISABLE"})
	})
}

func TestProbeHeaderCompilesOut(t *testing.T) {
	t.Parallel()
	for flag, want := range map[string]bool{"-UGPUPROF_DISABLE": true, "-DGPUPROF_DISABLE": false} {
		assembly, err := os.ReadFile(compile(t, "gcc", []string{"-O2", "-S", flag, everyCall}))
		require.NoError(t, err)
		for _, trace := range []string{"dlopen", "clock_gettime", "engine_steps"} {
			require.Equal(t, want, strings.Contains(string(assembly), trace), "%s with %s", trace, flag)
		}
	}
}

func TestProbeHeaderIsInertInAStaticProgram(t *testing.T) {
	t.Parallel()
	program := filepath.Join(t.TempDir(), "static")
	source := tempFile(t, "void every_call(void); int main(void) { every_call(); }")
	link := exec.Command("gcc", "-static", "-I", harness.Path("native/include/gpuprof"), "-x", "c", source, everyCall, "-ldl", "-o", program)
	if output, err := link.CombinedOutput(); err != nil && os.Getenv("TEST_ALL_COMPILERS") == "" {
		t.Skipf("there is no static C library: %s", output)
	}
	doc := report(t, harness.Spec{Command: []string{program}})
	require.Equal(t, "no process has registered a probe", harness.Source(doc, "probes").Reason)
}
