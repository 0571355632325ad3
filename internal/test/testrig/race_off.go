//go:build !race

package testrig

// Race is set if the tests, and so the command that they run, have the race detector.
const Race = false
