// Package early makes the usual tmux call during its own initialization, which spares that call
// the initialization of most other packages, a tenth of its time. The runtime takes packages in order
// of path as their imports become ready, so this one must import nothing that needs package unicode.
package early

// Call is one that was sent here, and whose answer needs more than printing.
type Call struct {
	// FD is the connection, and Unread what has come on it and is not yet dealt with.
	FD     int
	Unread []byte
}

// Begun is nil unless there is a call to carry on with.
var Begun *Call
