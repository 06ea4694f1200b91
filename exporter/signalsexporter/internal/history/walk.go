package history

// Step returns how far apart the snapshots of that age are kept.
func Step(age int64) int64 { return keptStep(age) }

// Walk yields the snapshots in order, from the last one up to t. Unlike calls of Values, it decodes each
// only once. The values are overwritten by the next.
func (l *Log) Walk(t int64, yield func(at int64, values []float64) bool) {
	first, upTo := l.find(t)
	skipped := max(0, len(upTo)-1)
	var values []float64
	for _, current := range l.chains[max(0, first):] {
		values = values[:0]
		for _, each := range current {
			if values = apply(values, each.encoded); skipped > 0 {
				skipped--
			} else if !yield(each.at, values) {
				return
			}
		}
	}
}
