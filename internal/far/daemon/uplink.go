package daemon

import (
	"net"
	"slices"
	"sync"
	"time"

	"tethermux/internal/shared/wire"
)

const (
	// A link is dropped if a verdict has been due for verdictGrace and it has been silent for
	// verdictSilence, or if the proxy talks but gives no verdict for verdictLimit.
	verdictGrace   = time.Second
	verdictSilence = 3 * time.Second
	verdictLimit   = time.Minute
	// maxWarnings bounds what waits for the next welcome.
	maxWarnings = 8
)

// uplink is the place of the current link. A link that it has replaced or dropped is fenced:
// nothing that comes on it counts.
type uplink struct {
	// attached and detached are called under the lock, as a link becomes current and as none is left.
	attached, detached func(*wire.Conn)

	mu   sync.Mutex
	link *link
	// proxy is that of the current or last link.
	proxy    string
	warnings []string
}

// current returns the link, or nil.
func (u *uplink) current() *link {
	l, _ := u.state()
	return l
}

func (u *uplink) state() (l *link, proxy string) {
	u.mu.Lock()
	defer u.mu.Unlock()
	return u.link, u.proxy
}

// send drops the frame if there is no link.
func (u *uplink) send(f wire.Frame) {
	if l := u.current(); l != nil {
		l.conn.Send(f)
	}
}

// warn tells the user now, or with the next welcome.
func (u *uplink) warn(text string) {
	u.mu.Lock()
	defer u.mu.Unlock()
	switch {
	case u.link != nil:
		u.link.conn.Send(wire.Frame{Kind: wire.KindWarning, Payload: []byte(text)})
	case len(u.warnings) < maxWarnings && !slices.Contains(u.warnings, text):
		u.warnings = append(u.warnings, text)
	}
}

// replace fences the current link and makes l current. It has greet send the welcome, with the
// warnings that have waited, before anything else can be sent.
func (u *uplink) replace(l *link, proxy string, greet func(warnings []string)) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if old := u.link; old != nil {
		close(old.fenced)
		if proxy == u.proxy {
			old.conn.Fail(net.ErrClosed)
		} else {
			go old.refuse(wire.Refusal{Reason: wire.ReasonElsewhere})
		}
	}
	u.link = l
	u.proxy = proxy
	greet(u.warnings)
	u.warnings = nil
	u.attached(l.conn)
}

// drop gives a link up, if it is the current one.
func (u *uplink) drop(l *link) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.link != l {
		return
	}
	u.link = nil
	close(l.fenced)
	l.conn.Fail(net.ErrClosed)
	u.detached(l.conn)
}

// awaitVerdict waits for the answer to the entry with this number. It drops a link that gives none.
func (u *uplink) awaitVerdict(l *link, number uint64) (wire.Verdict, bool) {
	asked := time.Now()
	timer := time.NewTimer(verdictGrace)
	defer timer.Stop()
	for {
		select {
		case verdict := <-l.verdicts:
			if verdict.Number == number {
				return verdict, true
			}
		case <-l.fenced:
			return wire.Verdict{}, false
		case <-timer.C:
			left := verdictSilence - l.conn.Silence()
			if left <= 0 || time.Since(asked) > verdictLimit {
				u.drop(l)
				return wire.Verdict{}, false
			}
			timer.Reset(left)
		}
	}
}

// whileCurrent calls f if l is the current link, which it stays meanwhile.
func (u *uplink) whileCurrent(l *link, f func()) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.link == l {
		f()
	}
}
