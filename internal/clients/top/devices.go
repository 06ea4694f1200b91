package top

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/gpuprof/gpuprof/internal/base/display"
	"github.com/gpuprof/gpuprof/internal/clients/top/internal/cells"
	"github.com/gpuprof/gpuprof/internal/model/document"
	"github.com/gpuprof/gpuprof/internal/model/margin"
)

const (
	// leastDeviceWidth is what a GPU gets when several share a line.
	leastDeviceWidth  = 37
	leastHistoryWidth = 12
	maxMeterWidth     = 30
	gibibyte          = 1 << 30
)

// deviceLines gives each GPU a line, or a part of one if there are too many.
func (s *snapshot) deviceLines(width, most int) []cells.Line {
	const gap = 3
	devices := s.Summary.Devices
	if len(devices) == 0 || most == 0 {
		return nil
	}
	across := min((len(devices)+most-1)/most, max((width+gap)/(leastDeviceWidth+gap), 1))
	shown := len(devices)
	if shown > across*most {
		shown = across*most - 1
	}
	each := (width+gap)/across - gap
	entries := s.deviceEntries(devices[:shown], each, across == 1)
	if shown < len(devices) {
		entries = append(entries, dim(fmt.Sprintf("+%d GPUs, in the table GPUs", len(devices)-shown)))
	}
	lines := make([]cells.Line, (len(entries)+across-1)/across)
	for i, entry := range entries {
		lines[i%len(lines)] = cells.Join(gap, lines[i%len(lines)], entry.Pad(each))
	}
	return lines
}

// The parts of a GPU's entry, from left to right. Its history goes after its load.
const (
	partNumber = iota
	partName
	partLoad
	partPower
	partHeat
	partMemory
	partTrouble
	parts
)

func (s *snapshot) deviceEntries(devices []document.Device, width int, roomy bool) []cells.Line {
	texts := make([][parts]cells.Line, len(devices))
	var widths [parts]int
	for i, d := range devices {
		texts[i] = deviceParts(i, d, roomy)
		for part, text := range texts[i] {
			widths[part] = max(widths[part], text.Width())
		}
	}
	room := func() int {
		left := width
		for _, taken := range widths {
			left -= taken + min(taken, 1)*columnGap
		}
		return left
	}
	for _, part := range []int{partName, partMemory, partHeat, partPower} {
		if room() < leastHistoryWidth {
			widths[part] = 0
		}
	}
	entries := make([]cells.Line, len(devices))
	for i, d := range devices {
		var line []cells.Line
		for part, text := range texts[i] {
			switch {
			case widths[part] == 0:
			case part == partLoad:
				line = append(line, text.Pad(widths[part]), s.loadHistory(d, max(room(), 0)))
			case part > partLoad && part < partTrouble:
				line = append(line, text.PadLeft(widths[part]))
			default:
				line = append(line, text.Pad(widths[part]))
			}
		}
		entries[i] = cells.Join(columnGap, line...)
	}
	return entries
}

func deviceParts(number int, d document.Device, roomy bool) (texts [parts]cells.Line) {
	label, load := "busy", display.Marked(wholePercent(document.OrNaN(d.BusyRatio)), d.BusyEstimated)
	if roomy {
		load += margin.Points(d.BusyRatio, d.BusyRatioMargin)
	}
	if d.BusyRatio == nil && d.Utilization != nil {
		label, load = "util", wholePercent(*d.Utilization)
	}
	texts[partLoad] = cells.Join(1, dim(label), cells.Text(load, bold).PadLeft(4))
	texts[partNumber] = cells.Text(strconv.Itoa(number), bold)
	texts[partPower] = outOf(document.OrNaN(d.PowerWatts), document.OrNaN(d.PowerLimitWatts), exact, " W", roomy)
	if d.TemperatureCelsius != nil {
		texts[partHeat] = cells.Join(0, plain(exact(*d.TemperatureCelsius)), dim("°C"))
	}
	if texts[partTrouble] = trouble(d); !roomy && texts[partTrouble] != nil {
		texts[partTrouble] = cells.Text("!", warning).Bold()
	}
	if roomy {
		texts[partNumber] = cells.Text("GPU "+strconv.Itoa(number), bold)
		texts[partName] = plain(strings.TrimPrefix(d.Name, "NVIDIA ")).Clip(maxWordWidth)
		texts[partMemory] = outOf(document.OrNaN(d.MemoryUsedBytes)/gibibyte, document.OrNaN(d.MemoryTotalBytes)/gibibyte, count, " GiB", true)
	}
	return texts
}

func outOf(used, limit float64, format func(float64) string, unit string, withLimit bool) cells.Line {
	if !document.IsKnown(used) {
		return nil
	}
	if withLimit && document.IsKnown(limit) {
		unit = "/" + format(limit) + unit
	}
	return cells.Join(0, plain(format(used)), dim(unit))
}

func trouble(d document.Device) cells.Line {
	switch {
	case d.Lost != nil && *d.Lost:
		return cells.Text("LOST", bad)
	case len(d.Throttling) > 0:
		return cells.Text("throttled", warning)
	}
	return nil
}

// loadHistory draws the figure that the entry shows: over time, or as a bar if there is no history.
func (s *snapshot) loadHistory(d document.Device, width int) cells.Line {
	past := s.deviceHistory(d.UUID)
	load, column := d.BusyRatio, past.BusyRatio
	if load == nil {
		load, column = d.Utilization, past.Utilization
	}
	if s.history != nil && s.history.Devices != nil {
		return sparkline(settled(column), 1, min(width, historySeconds), good)
	}
	if width = min(width, maxMeterWidth); load == nil {
		return cells.Space(width)
	}
	filled := meter(*load, width, good)
	return cells.Join(0, filled, dim(strings.Repeat("─", width-filled.Width())))
}

var deviceTable = table{
	name: "GPUs", empty: "No GPU was seen", source: "nvml",
	columns: []column{{title: "#", kind: counted}, {title: "busy", kind: figures, width: 6}, {title: "util", kind: figures},
		{title: "SM", kind: figures, optional: true}, {title: "tensor", kind: figures, optional: true}, {title: "DRAM", kind: figures, optional: true},
		{title: "memory", kind: figures}, {title: "power", kind: figures}, {title: "temp", kind: figures}, {title: "GPU", width: 14}},
	rows: func(s *snapshot) (rows []row) {
		for i, d := range s.Summary.Devices {
			rows = append(rows, s.deviceRow(i, d))
		}
		return rows
	},
}

func watts(figure float64) string { return whole(figure, " W") }

func celsius(figure float64) string { return whole(figure, "°C") }

func (s *snapshot) deviceRow(number int, d document.Device) row {
	ratio := func(of *float64) cell { return figure(document.OrNaN(of), wholePercent) }
	busy, name := figure(document.OrNaN(d.BusyRatio), percent).estimated(d.BusyEstimated), word(cmp.Or(d.Name, d.UUID))
	busy = busy.within(margin.Points(d.BusyRatio, d.BusyRatioMargin))
	lost := d.Lost != nil && *d.Lost
	if lost {
		name = cell{text: "LOST " + name.text, style: bad}
	}
	memory, power, heat := figure(document.OrNaN(d.MemoryUsedBytes), size), figure(document.OrNaN(d.PowerWatts), watts), figure(document.OrNaN(d.TemperatureCelsius), celsius)
	return row{
		key: d.UUID, keywords: d.UUID,
		cells: []cell{figure(float64(number), exact), busy, ratio(d.Utilization), ratio(d.SMActivity), ratio(d.TensorActivity), ratio(d.DRAMActivity), memory, power, heat, name},
		detail: func() []field {
			return slices.Concat([]field{
				{"GPU", name.text}, {"UUID", d.UUID}, {"busy", busy.text}, note(d.BusyEstimated, "~ marks an upper bound where processes shared the GPU, or an estimate of light mode."),
				{"overlap", percent(document.OrNaN(d.OverlapRatio))}, {"driver's utilization", ratio(d.Utilization).text},
				{"SM activity", ratio(d.SMActivity).text}, {"tensor activity", ratio(d.TensorActivity).text}, {"DRAM activity", ratio(d.DRAMActivity).text},
				{"memory", memory.text + " of " + size(document.OrNaN(d.MemoryTotalBytes))}, {"power", power.text + " of " + watts(document.OrNaN(d.PowerLimitWatts))},
				{"temperature", heat.text}, {"throttled now by", strings.Join(d.Throttling, ", ")},
			}, fieldsOf(d.ThrottledRatios, func(share float64) string { return "held clocks down for " + percent(share) + " of the window" }),
				attributes(s.Document, "device", "device.uuid", d.UUID))
		},
	}
}
