// Package signalsprocessor names and classifies kernels, sums them by category, and folds the tail for export.
package signalsprocessor
