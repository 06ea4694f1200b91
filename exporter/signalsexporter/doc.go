// Package signalsexporter keeps the latest values and a bounded history, and serves them as /signals.
package signalsexporter
