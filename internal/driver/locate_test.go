package driver

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// library builds an empty shared library that takes the driver's name, in a folder of its own.
func library(t *testing.T, folder, file string, linkFlags ...string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), folder, file)
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	flags := []string{"-shared", "-nostdlib", "-x", "c", "/dev/null", "-x", "none", "-o", path, "-Wl,-soname," + cudaLibrary}
	said, err := exec.Command("g++", append(flags, linkFlags...)...).CombinedOutput()
	require.NoError(t, err, "%s", said)
	return path
}

// interception depends on these names, which it looks for beside itself as light mode's library does.
func interception(t *testing.T, folder string, needs ...string) string {
	t.Helper()
	flags := []string{"-Wl,--no-as-needed,-rpath,$ORIGIN"}
	for _, name := range needs {
		flags = append(flags, library(t, "", name, "-Wl,-soname,"+name))
	}
	return library(t, folder, "light.so", flags...)
}

func installDriver(t *testing.T) string {
	t.Helper()
	path := library(t, "a driver (580)", cudaLibrary)
	t.Setenv("LD_LIBRARY_PATH", filepath.Dir(path))
	return path
}

func links(t *testing.T, beside string) map[string]string {
	t.Helper()
	entries, err := os.ReadDir(filepath.Dir(beside))
	require.NoError(t, err)
	found := map[string]string{}
	for _, entry := range entries {
		if target, err := os.Readlink(filepath.Join(filepath.Dir(beside), entry.Name())); err == nil {
			found[entry.Name()] = target
		}
	}
	return found
}

func TestTheInterceptionTakesEachNameOfTheDriver(t *testing.T) {
	light, driver := interception(t, "", alias), installDriver(t)
	require.NoError(t, os.Symlink(cudaLibrary, filepath.Join(filepath.Dir(driver), linkerName)))
	require.NoError(t, Intercept(light))
	require.Equal(t, map[string]string{alias: driver, cudaLibrary: light, linkerName: light}, links(t, light))
}

func TestAStubOfTheToolkitKeepsItsName(t *testing.T) {
	light, stub, driver := interception(t, "", alias), library(t, "", linkerName), installDriver(t)
	t.Setenv("LD_LIBRARY_PATH", filepath.Dir(stub)+":"+filepath.Dir(driver))
	require.NoError(t, Intercept(light))
	require.Equal(t, map[string]string{alias: driver, cudaLibrary: light}, links(t, light))
}

func TestADriverOnARelativePathIsLinkedByItsFullOne(t *testing.T) {
	light, driver := interception(t, "", alias), installDriver(t)
	t.Chdir(filepath.Dir(filepath.Dir(driver)))
	t.Setenv("LD_LIBRARY_PATH", filepath.Base(filepath.Dir(driver)))
	require.NoError(t, Intercept(light))
	require.Equal(t, driver, links(t, light)[alias])
}

func TestAnInterceptionIsNotIntercepted(t *testing.T) {
	outer, inner, driver := interception(t, "", alias), interception(t, "", alias), installDriver(t)
	require.NoError(t, Intercept(outer))
	t.Setenv("LD_LIBRARY_PATH", filepath.Dir(outer)+":"+filepath.Dir(driver))
	require.ErrorIs(t, Intercept(inner), ErrIntercepted)
	require.Empty(t, links(t, inner))
}

func TestAnInterceptionThatWouldNotLoadIsRefused(t *testing.T) {
	installDriver(t)
	require.ErrorContains(t, Intercept(interception(t, "", alias, "libmissing.so")), "libmissing.so => not found")
	for folder := range strings.SplitSeq("a:b,a;b,a b,$LIB", ",") {
		require.ErrorContains(t, Intercept(interception(t, folder, alias)), "GPUPROF_SCRATCH_DIR")
	}
	garbage := filepath.Join(t.TempDir(), "light.so")
	require.NoError(t, os.WriteFile(garbage, []byte("not a library"), 0o600))
	require.ErrorContains(t, Intercept(garbage), "does not load here")
}

func TestWithNoDriverNothingTakesItsName(t *testing.T) {
	t.Setenv("LD_LIBRARY_PATH", "")
	if Installed() {
		t.Skip("this host has a driver")
	}
	light := interception(t, "", alias)
	require.EqualError(t, Intercept(light), Missing)
	require.Empty(t, links(t, light))
}
