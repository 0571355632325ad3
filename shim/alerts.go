package shim

import (
	"time"

	"tethermux/shim/internal/workspace"
)

// alert is something that a window did while nobody looked. It is worked out
// from times when it is asked for, so that output costs nothing extra.
type alert uint8

const (
	activityAlert alert = iota
	bellAlert
	silenceAlert
)

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

func (s *Server) alerted(l *workspace.Winlink, kind alert) bool {
	if s.clients.watching(l) {
		return false
	}
	w := l.Window
	output, bell := s.terminals.lastActivity(w)
	switch kind {
	case activityAlert:
		return w.Options.On("monitor-activity") && output.After(later(l.Seen, w.Monitored))
	case bellAlert:
		return w.Options.On("monitor-bell") && bell.After(l.Seen)
	default:
		limit := time.Duration(w.Options.Int("monitor-silence")) * time.Second
		return limit > 0 && time.Since(later(output, later(l.Seen, w.Monitored))) >= limit
	}
}

// alertMarks returns a window's alerts as its flags show them.
func (s *Server) alertMarks(l *workspace.Winlink) (marks string) {
	for kind, mark := range [...]string{activityAlert: "#", bellAlert: "!", silenceAlert: "~"} {
		if s.alerted(l, alert(kind)) {
			marks += mark
		}
	}
	return marks
}

// selectWindow makes a window the current one of its session, which clears its alerts and those of a watched one that is left.
func (s *Server) selectWindow(l *workspace.Winlink) {
	left := l.Session.Current
	if left == l {
		return
	}
	l.Seen = time.Now()
	if s.clients.watching(left) {
		left.Seen = l.Seen
	}
	l.Select()
}

func alertFlag(kind alert) getter {
	return func(f *scope) string { return flag(f.server.alerted(f.winlink, kind)) }
}

func sessionAlerts(f *scope) string {
	alerting := filtered(f.session.Winlinks, func(l *workspace.Winlink) bool { return f.server.alertMarks(l) != "" })
	return joined(alerting, func(l *workspace.Winlink) string { return winlinkIndex(l) + f.server.alertMarks(l) })
}
