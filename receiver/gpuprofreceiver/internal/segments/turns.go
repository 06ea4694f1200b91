package segments

import "github.com/gpuprof/gpuprof/receiver/gpuprofreceiver/internal/source"

// rowsInTurn is how many kernels' metrics a reading can have for a few percent of a core.
const rowsInTurn = 20_000

// turns share the metrics of kernels out over readings, since an export keeps only the latest of each interval.
type turns struct {
	// length is how many readings make a round, and rows counts the kernels of this one.
	length, rows int
	// reading and seats number the readings and the processes.
	reading, seats int
}

func (t *turns) begin(run *source.Run) {
	t.length, t.rows, t.reading = max(1, min(run.MostKernelTurns, 1+(t.rows-1)/rowsInTurn)), 0, t.reading+1
}

// seat is a process's place in the round, and how many readings it has waited.
type seat struct{ number, waited int }

func (t *turns) newSeat() seat {
	t.seats++
	return seat{number: t.seats}
}

// take counts a process's kernels, and tells whether it is its turn. A round that changes its length makes none wait longer.
func (t *turns) take(s *seat, rows int) bool {
	t.rows += rows
	if s.waited++; s.waited < t.length && (t.reading+s.number)%t.length != 0 {
		return false
	}
	s.waited = 0
	return true
}
