package vocab

// The attributes of the log records of a workload's errors.
const (
	LogType = "exception.type"
	// LogUID is the same when a restarted collector sends a record again.
	LogUID = "log.record.uid"
)
