//go:build linux

package probe

import (
	"bufio"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"
	"golang.org/x/sys/unix"
)

const patience, pause = time.Minute, 10 * time.Millisecond

// built is a path in the folder of native builds, which `make standins` fills.
func built(t *testing.T, name string) string {
	t.Helper()
	folder, _ := filepath.Abs("../../../build")
	require.FileExists(t, filepath.Join(folder, name), "run make standins")
	return filepath.Join(folder, name)
}

// place is a folder of probes, with a saver or without.
type place struct {
	t     *testing.T
	dir   string
	saver *Saver
}

func newPlace(t *testing.T, kept bool) *place {
	t.Helper()
	// Longer than a socket's path may be.
	p := &place{t: t, dir: filepath.Join(t.TempDir(), strings.Repeat("long", 30))}
	if kept {
		var err error
		p.saver, err = StartSaver(p.dir, func(reason string) { t.Error(reason) })
		require.NoError(t, err)
		t.Cleanup(p.saver.Close)
	}
	return p
}

func eitherWay(t *testing.T, test func(*testing.T, *place)) {
	t.Parallel()
	for name, kept := range map[string]bool{"kept": true, "alone": false} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, newPlace(t, kept))
		})
	}
}

// command returns the workload of testbed/standin/probes.
func (p *place) command(script ...string) *exec.Cmd {
	cmd := exec.Command(built(p.t, "standin/probes/probed"), script...)
	cmd.Env = []string{
		"GPUPROF_PROBE_LIBRARY=" + built(p.t, "native/libgpuprof_probes.so"), "GPUPROF_PROBE_DIR=" + p.dir,
		"LD_LIBRARY_PATH=" + filepath.Dir(cmd.Path),
	}
	return cmd
}

// run returns what every process of a script left, oldest first.
func (p *place) run(script ...string) []*Snapshot {
	p.t.Helper()
	output, err := p.command(script...).CombinedOutput()
	require.NoError(p.t, err, "%s", output)
	return p.snapshots()
}

// start runs a script up to its first `say`. Closing the result lets it past `await-stdin`.
func (p *place) start(script ...string) (*exec.Cmd, io.WriteCloser) {
	p.t.Helper()
	cmd := p.command(script...)
	cmd.Stderr = os.Stderr
	stdin, _ := cmd.StdinPipe()
	stdout, _ := cmd.StdoutPipe()
	require.NoError(p.t, cmd.Start())
	p.t.Cleanup(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
	_, err := bufio.NewReader(stdout).ReadString('\n')
	require.NoError(p.t, err)
	return cmd, stdin
}

func (p *place) files() []string {
	files, _ := filepath.Glob(filepath.Join(p.dir, "*"+Suffix))
	return files
}

func (p *place) snapshots() (all []*Snapshot) {
	p.t.Helper()
	if p.saver != nil {
		p.saver.Flush()
	}
	for _, file := range p.files() {
		snapshot, _, err := Read(file, nil)
		require.NoError(p.t, err)
		all = append(all, snapshot)
	}
	slices.SortFunc(all, func(a, b *Snapshot) int { return a.Start.Compare(b.Start) })
	return all
}

// await waits for the only file to be as wanted.
func (p *place) await(wanted func(*Snapshot) bool) {
	p.t.Helper()
	require.Eventually(p.t, func() bool {
		return slices.ContainsFunc(p.files(), func(file string) bool {
			snapshot, _, err := Read(file, nil)
			return err == nil && wanted(snapshot)
		})
	}, patience, pause)
}

// sums is keyed by the name, frame, tags and the device's last character, with spaces between.
func sums(snapshot *Snapshot) map[string]uint64 {
	all := map[string]uint64{}
	for _, each := range snapshot.Probes {
		words := append([]string{each.Name, each.Frame, each.Device[max(len(each.Device)-1, 0):]}, each.Tags...)
		all[strings.Join(strings.Fields(strings.Join(words, " ")), " ")] = each.Sum()
	}
	return all
}

func TestACrashLosesNothing(t *testing.T) {
	t.Parallel()
	p := newPlace(t, true)
	require.ErrorContains(t, p.command("add|steps|5|b=2,a=1", "close-all", "again|2", "sample|step|7||emit", "kill").Run(), "killed")
	left := p.snapshots()
	require.Len(t, left, 1)
	require.False(t, left[0].Running)
	require.Equal(t, map[string]uint64{"steps a 1 b 2": 7, "step emit": 7}, sums(left[0]))
}

func TestWithoutASaverACrashLeavesTheLastCopy(t *testing.T) {
	t.Parallel()
	p := newPlace(t, false)
	cmd, _ := p.start("add|steps|5", "say|ready", "await-stdin")
	p.await(func(s *Snapshot) bool { return s.Running && sums(s)["steps"] == 5 })
	require.NoError(t, cmd.Process.Kill())
	p.await(func(s *Snapshot) bool { return !s.Running && sums(s)["steps"] == 5 })
}

// One that it opened could be the target of the workload's dup2.
func TestWithoutASaverCopiesTakeNoNewDescriptor(t *testing.T) {
	t.Parallel()
	p := newPlace(t, false)
	cmd, stdin := p.start("add|steps|5", "say|ready", "await-stdin", "again|1", "await-stdin")
	p.await(func(s *Snapshot) bool { return sums(s)["steps"] == 5 })
	require.NoError(t, unix.Prlimit(cmd.Process.Pid, unix.RLIMIT_NOFILE, &unix.Rlimit{}, nil))
	_, err := io.WriteString(stdin, "\n")
	require.NoError(t, err)
	p.await(func(s *Snapshot) bool { return sums(s)["steps"] == 6 })
}

func TestWithoutASaverTheLockOutlastsDescriptorsButNotTheProcess(t *testing.T) {
	t.Parallel()
	p := newPlace(t, false)
	cmd, stdin := p.start("add|steps|5", "say|ready", "await-stdin", "close-all", "again|1", "await-stdin", "fork|3", "add|own|1", "await-stdin", "_exit")
	for _, steps := range []uint64{5, 6} {
		p.await(func(s *Snapshot) bool { return s.Running && sums(s)["steps"] == steps })
		_, err := io.WriteString(stdin, "\n")
		require.NoError(t, err)
	}
	p.await(func(s *Snapshot) bool { return sums(s)["own"] == 1 })
	require.NoError(t, cmd.Process.Kill())
	p.await(func(s *Snapshot) bool { return !s.Running && sums(s)["steps"] == 6 })
}

func TestAForkedChildCountsForItself(t *testing.T) {
	eitherWay(t, func(t *testing.T, p *place) {
		silent := slices.Repeat([]string{"fork|1", "_exit", "fork|1", "exit"}, 100)
		left := p.run(slices.Concat([]string{"set|level|1", "add|steps|5"}, silent,
			[]string{"fork|4", "setenv|RANK|3", "again|100", "add|own|1", "exit", "again|1"})...)
		require.Len(t, left, 2)
		require.Equal(t, map[string]uint64{"level": math.Float64bits(1), "steps": 6}, sums(left[0]))
		require.Equal(t, map[string]uint64{"level": 0, "steps": 100, "own": 1}, sums(left[1]))
		require.NotEqual(t, left[0].PID, left[1].PID)
		require.Equal(t, []string{"", "process.rank=3\n"}, []string{left[0].Ranks, left[1].Ranks})
	})
}

func TestAFileThatIsCutShortOrRemovedIsMended(t *testing.T) {
	eitherWay(t, func(t *testing.T, p *place) {
		cmd, stdin := p.start("add|steps|5", "say|ready", "await-stdin", "again|1")
		whole := func(s *Snapshot) bool { return s.Running && sums(s)["steps"] == 5 }
		p.await(whole)
		require.NoError(t, os.Truncate(p.files()[0], 0))
		p.await(whole)
		require.NoError(t, os.Remove(p.files()[0]))
		p.await(whole)
		require.NoError(t, os.Truncate(p.files()[0], 100))
		require.NoError(t, stdin.Close())
		require.NoError(t, cmd.Wait())
		require.Equal(t, map[string]uint64{"steps": 6}, sums(p.snapshots()[0]))
	})
}

func TestAFullFolderHarmsNoProcessAndGivesNoNumber(t *testing.T) {
	t.Parallel()
	p := newPlace(t, false)
	cmd := p.command("record|sizes|5", "add|steps|5")
	cmd.Path, cmd.Args = "/bin/sh", append([]string{"sh", "-c", `ulimit -f 8; exec "$@"`, "sh"}, cmd.Args...)
	require.NoError(t, cmd.Run())
	_, _, err := Read(p.files()[0], nil)
	require.ErrorIs(t, err, ErrIncomplete)
}

func TestAKeptProcessHasNoThreadOrDescriptorOfOurs(t *testing.T) {
	t.Parallel()
	p := newPlace(t, true)
	probed, _ := p.start("add|steps|1", "say|ready", "await-stdin")
	bare, _ := p.start("say|ready", "await-stdin")
	for _, folder := range []string{"task", "fd"} {
		list := func(cmd *exec.Cmd) []os.DirEntry {
			entries, err := os.ReadDir(fmt.Sprintf("/proc/%d/%s", cmd.Process.Pid, folder))
			require.NoError(t, err)
			return entries
		}
		require.Len(t, list(probed), len(list(bare)), folder)
	}
}

func TestTheSaverRefusesMemoryThatCouldShrink(t *testing.T) {
	memory, err := unix.MemfdCreate("unsealed", unix.MFD_CLOEXEC|unix.MFD_ALLOW_SEALING)
	require.NoError(t, err)
	defer func() { _ = unix.Close(memory) }()
	require.NoError(t, unix.Ftruncate(memory, int64(imageWords*wordBytes)))
	_, err = newImage(memory)
	require.Error(t, err)
}

func TestFailedRegistrationsAreCountedOnceEach(t *testing.T) {
	t.Parallel()
	left := newPlace(t, true).run("add|a\x1b b|1", "add|a\x1b b|1", "add|steps|1", "set|steps|1", "add|steps|1|x")[0]
	require.Equal(t, map[string]uint64{"steps": 1}, sums(left))
	require.EqualValues(t, 3, left.Refused)
	require.Equal(t, []string{
		`"a? b" was not registered: a name must be 1 to 127 letters, digits, _ and ., beginning with a letter or _`,
		`"steps" was not registered: an instrument of another kind has that name`,
		`"steps" was not registered: its tags must read key=value,key=value, with no control character`,
	}, left.Problems)
}

func TestEveryValueIsWithin7PercentOfItsBucketsBound(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 2))
	values, script := []uint64{0, 15, 16, 31, 32, 33, math.MaxInt64}, []string{}
	for len(values) < 500 {
		values = append(values, random.Uint64()>>(1+random.IntN(63)))
	}
	for i, value := range values {
		script = append(script, "record|h"+fmt.Sprint(i)+"|"+fmt.Sprint(value))
	}
	for i, each := range newPlace(t, true).run(script...)[0].Probes {
		bucket := slices.Index(each.Buckets(), 1)
		least, most, _ := each.Extremes()
		require.Equal(t, []uint64{1, values[i], values[i], values[i]}, []uint64{each.Count(), each.Sum(), least, most})
		require.True(t, bucket == 0 || BucketBound(bucket-1) < values[i])
		require.LessOrEqual(t, BucketBound(bucket)-values[i], values[i]/16, values[i])
	}
}

func TestNoProbeCanHaveTheNameOfOneOfOurMetrics(t *testing.T) {
	var metadata struct{ Metrics map[string]any }
	for _, component := range []string{"receiver/gpuprofreceiver", "processor/signalsprocessor"} {
		text, err := os.ReadFile("../../../" + component + "/metadata.yaml")
		require.NoError(t, err)
		require.NoError(t, yaml.Unmarshal(text, &metadata))
	}
	require.NotEmpty(t, metadata.Metrics)
	for name := range metadata.Metrics {
		require.False(t, isName(name), name)
	}
}
