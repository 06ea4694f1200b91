// Package e2e tests the real binary over the stand-in vendor libraries.
package e2e
