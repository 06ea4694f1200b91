// Package bench measures what gpuprof costs the host, over the stand-in vendor
// libraries. `make bench` runs it. Each figure comes with a baseline from the
// same run, and each benchmark fixes its own number of rounds.
package bench
