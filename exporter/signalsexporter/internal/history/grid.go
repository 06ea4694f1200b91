package history

// StepEnd returns the end of the step that holds t, on the grid that is kept at its age.
func StepEnd(t, now int64) int64 {
	step := keptStep(now - t)
	return cell(t, step) * step
}
