// Package conformance holds one test that runs the built program in every viewer. It needs the
// build tag "viewers" and the programs that `make test-viewers` installs.
package conformance
