package vocab

import (
	"strconv"
	"strings"
)

// The sample types of the profiles that say what the host did, and the attributes of samples that come from it.
const (
	SampleGPUIdle  = "gpu_idle"
	SampleProgress = "gpu_progress"

	// AttrRange holds the NVTX ranges that were open at a launch, outermost first, with RangeSeparator between them.
	AttrRange     = "gpuprof.range"
	AttrIdleCause = "gpuprof.idle.cause"
	// AttrIdlePause marks idle time in a gap that is long enough to be one between requests.
	AttrIdlePause = "gpuprof.idle.pause"

	RangeSeparator = " > "
)

// The causes of idle time.
const (
	CauseNoRequests = "no_requests"
	CausePython     = "python"
	CauseNative     = "native"
	CauseLaunching  = "launching"
	CauseGIL        = "gil"
	CauseGC         = "gc"
	CauseCompile    = "compile"
	CauseAllocation = "allocation"
	CauseCopy       = "copy"
	CauseBlocked    = "blocked"
	CauseCPUWait    = "cpu_wait"
	CauseUnknown    = "unknown"
)

// HostCauses are those that a sample of the host can have, in the order in which a segment numbers them.
var HostCauses = []string{
	CauseUnknown, CausePython, CauseNative, CauseLaunching, CauseGIL, CauseGC, CauseCompile, CauseAllocation, CauseCopy, CauseBlocked, CauseCPUWait,
}

// IdleFrame names the innermost frame of idle time, where GPU time has its kernel.
func IdleFrame(cause string) string { return "(idle: " + cause + ")" }

// Frame is a line of a stack. A stack is a text with one for each call, innermost first.
type Frame struct {
	Function, File string
	Line           int64
}

// MaxFrames and maxStackBytes bound a stack, wherever it comes from.
const MaxFrames, maxStackBytes = 64, 8192

// noFile is that of a frame such as "(other)". A frame of the host's always has a file, and a kernel's never.
const noFile = "-"

// ParseFrame reads "function (file:line)". Any other text is taken for the function.
func ParseFrame(text string) Frame {
	function, place, _ := strings.Cut(text, " (")
	if colon := strings.LastIndexByte(place, ':'); colon > 0 && strings.HasSuffix(place, ")") {
		if line, err := strconv.ParseInt(place[colon+1:len(place)-1], 10, 64); err == nil {
			return Frame{function, place[:colon], line}
		}
	}
	return Frame{Function: text, File: noFile}
}

func (f Frame) String() string {
	if f.File == noFile {
		return f.Function
	}
	return f.Function + " (" + f.File + ":" + strconv.FormatInt(f.Line, 10) + ")"
}

// Innermost returns the first lines of a stack, which lets stacks that differ only further out be summed.
func Innermost(stack string, most int) string {
	end := 0
	for line := range strings.Lines(stack) {
		if most--; most < 0 {
			return stack[:max(0, end-1)]
		}
		end += len(line)
	}
	return stack
}

// Frames returns the first lines of a stack. It is never nil.
func Frames(stack string, most int) []string {
	if stack = Innermost(stack, most); stack == "" {
		return []string{}
	}
	return strings.Split(stack, "\n")
}
