package render

import "github.com/gpuprof/gpuprof/internal/document"

func addKnown[Number int64 | float64](sum **Number, part *Number) {
	if part != nil {
		*sum = new(orZero(*sum) + *part)
	}
}

func addShare(sum **float64, part *float64) {
	if part != nil {
		*sum = ratio(orZero(*sum)+*part, 1)
	}
}

// Each fold adds an entry to the one named "(other)", and tells whether it had that name itself.

func foldCategory(other, entry *document.Category) bool {
	other.Name = document.Other
	addKnown(&other.Nanoseconds, entry.Nanoseconds)
	addKnown(&other.BusyNanoseconds, entry.BusyNanoseconds)
	addShare(&other.Share, entry.Share)
	foldMargins(&other.Margins, &entry.Margins, other.Nanoseconds, other.Share)
	other.Calls += entry.Calls
	other.Estimated = other.Estimated || entry.Estimated
	return entry.Name == document.Other
}

func foldKernel(other, entry *document.Kernel) bool {
	other.Name, other.ShortName, other.Category = document.Other, document.Other, document.Other
	addKnown(&other.Nanoseconds, entry.Nanoseconds)
	addKnown(&other.BusyNanoseconds, entry.BusyNanoseconds)
	addShare(&other.Share, entry.Share)
	foldMargins(&other.Margins, &entry.Margins, other.Nanoseconds, other.Share)
	timed := orZero(other.Coverage)*float64(other.Calls) + orZero(entry.Coverage)*float64(entry.Calls)
	other.Calls += entry.Calls
	other.Coverage = ratio(timed, float64(other.Calls))
	other.Estimated, other.CallsEstimated = other.Estimated || entry.Estimated, other.CallsEstimated || entry.CallsEstimated
	return entry.Name == document.Other
}

func foldGraph(other, entry *document.Graph) bool {
	other.ID, other.Name = document.Other, document.Other
	other.Replays += entry.Replays
	addKnown(&other.Nanoseconds, entry.Nanoseconds)
	other.Error.Add(entry.Error)
	other.NanosecondsMargin = timeMargin(other.Nanoseconds, other.Error.Margin())
	other.SampledReplays += entry.SampledReplays
	other.UntimedReplays += entry.UntimedReplays
	return entry.ID == document.Other
}

func foldCopy(other, entry *document.Copy) bool {
	other.Kind = document.Other
	other.Calls += entry.Calls
	other.Bytes += entry.Bytes
	addKnown(&other.Nanoseconds, entry.Nanoseconds)
	other.Error.Add(entry.Error)
	other.NanosecondsMargin = timeMargin(other.Nanoseconds, other.Error.Margin())
	return entry.Kind == document.Other
}

func foldWait(other, entry *document.Wait) bool {
	other.Kind = document.Other
	other.Calls += entry.Calls
	other.Nanoseconds += entry.Nanoseconds
	return entry.Kind == document.Other
}

func foldProcess(other, entry *document.Process) bool {
	other.Exited = entry.Exited && (other.Exited || other.Name == "")
	other.Name, other.Devices = document.Other, []string{}
	addKnown(&other.GPUNanoseconds, entry.GPUNanoseconds)
	other.Error.Add(entry.Error)
	other.GPUNanosecondsMargin = timeMargin(other.GPUNanoseconds, other.Error.Margin())
	other.BusyEstimated = other.BusyEstimated || entry.BusyEstimated
	return entry.Name == document.Other
}

func foldError(other, entry *document.Error) bool {
	if other.Count == 0 {
		*other = document.OtherErrors()
		other.FirstNS = entry.FirstNS
	}
	other.Count += entry.Count
	other.FirstNS, other.LogNS = min(other.FirstNS, entry.FirstNS), max(other.LogNS, entry.LogNS)
	return entry.Message == document.Other
}
