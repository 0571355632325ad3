// Package e2e tests the built command as a user runs it: from a real tmux, through a real sshd.
package e2e
