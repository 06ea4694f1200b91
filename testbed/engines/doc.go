// Package engines gives tests an inference engine: a model for the real
// llama-server, and stand-ins for the three Python engines. README.md describes them.
package engines
