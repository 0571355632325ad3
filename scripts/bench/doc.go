// Package bench measures tethermux against what a user would run without it, ssh with a real
// tmux, through a real sshd on loopback. It is all benchmarks: `make bench` runs them, and
// docs/performance.md says what each one does.
package bench
