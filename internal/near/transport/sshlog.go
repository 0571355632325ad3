package transport

import (
	"bytes"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"tethermux/internal/near/transport/failure"
)

// What ssh -v prints once a host, a jump host or a ControlMaster has answered.
var answerLines = []string{"Server host key:", "Server host certificate:", "master session id:"}

// What ssh -v prints, besides debug lines, that is no reason for a failure.
var verboseLines = []string{"debug", "OpenSSH_", "Authenticated ", "Transferred:", "Bytes per second:"}

// reconnectLog is the standard error of a reconnect's child. From it the attempt learns that a login
// has begun: ssh -v says so, and another program may print a URL at which to approve it.
type reconnectLog struct {
	attempt *attempt
	partial []byte
}

func (l *reconnectLog) Write(p []byte) (int, error) {
	for piece := range bytes.Lines(p) {
		l.partial = append(l.partial, piece...)
		if piece[len(piece)-1] == '\n' || len(l.partial) > failure.TailSize {
			l.take(string(l.partial))
			l.partial = l.partial[:0]
		}
	}
	return len(p), nil
}

func (l *reconnectLog) take(line string) {
	verbose := slices.ContainsFunc(verboseLines, func(start string) bool { return strings.HasPrefix(line, start) })
	if !verbose {
		_, _ = l.attempt.stderr.Write([]byte(line))
	}
	if strings.Contains(line, "https://") && !verbose ||
		slices.ContainsFunc(answerLines, func(part string) bool { return strings.Contains(line, part) }) {
		l.attempt.hostAnswered()
	}
}

// watchCommand prepares a command of the user's that carries the connection, and gives its standard
// error. A reconnect has to know when the command's login begins. Only ssh can be made to tell; any
// other is taken to begin at once, if the last login waited for a person.
func (a *attempt) watchCommand(command string) (string, io.Writer) {
	if a.first {
		return command, a.stderr
	}
	program, rest, _ := strings.Cut(strings.TrimSpace(command), " ")
	if filepath.Base(program) == "ssh" {
		command = program + " -v " + rest
	} else if command != "" && a.Route().Attended {
		a.hostAnswered()
	}
	return command, &reconnectLog{attempt: a}
}
