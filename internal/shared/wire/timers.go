package wire

import "time"

// The protocol's durations. None stands in for a message: each bounds the wait for one that may never come.
const (
	// Heartbeat is how often near pings.
	Heartbeat = 2 * time.Second
	// SilentAfter is the silence that a working link never has. A call that waits for its verdict gives the link up then.
	SilentAfter = Heartbeat * 3 / 2
	// DeadAfter is the silence after which either side gives a link up.
	DeadAfter = 4 * Heartbeat
	// ResumeTimeout is how long keys, and a lead that runs on pipes, wait for the next link.
	ResumeTimeout = DeadAfter + StartTimeout

	// CloseTimeout is how long the last frames of a connection get to be written.
	CloseTimeout = Heartbeat / 2
	// AnswerTimeout is how long a process gets for what it should do at once, before it counts as stuck.
	AnswerTimeout = SilentAfter + Heartbeat
	// KillTimeout is how long a daemon gets to end its processes and itself.
	KillTimeout = 4 * AnswerTimeout
	// StartTimeout leaves a login profile the time to run before a workspace starts.
	StartTimeout = 6 * AnswerTimeout
	// VerdictTimeout is how long a proxy that is there gets for a verdict. After that the call is refused.
	VerdictTimeout = 2 * StartTimeout

	// AckDelay gathers entries, so that one sync of the audit log covers many.
	AckDelay = Heartbeat / 10
	// FirstBackoff and MaxBackoff bound the pause before a host is dialled again.
	FirstBackoff = Heartbeat / 20
	MaxBackoff   = DeadAfter
)
