// Package predict shows typed characters before their echo has crossed a slow link. It does no I/O.
//
// A Predictor follows all that a terminal is sent. It takes its guesses off the terminal before any
// other byte is written, and draws those that remain afterwards, so no output ever acts on a guess.
// It guesses only on a line where it has seen the program itself echo a key.
package predict

import (
	"time"

	"tethermux/internal/shared/screen"
)

const (
	// echoSlack is how long a program may take to echo, beyond two round trips.
	echoSlack = 500 * time.Millisecond
	// forgetAfter bounds how long keys that were never echoed, such as a password's, stay in memory.
	forgetAfter = 30 * time.Second
)

// Predictor guesses for one terminal. Methods that take dst append bytes that the terminal must be
// sent. It is not safe for concurrent use.
type Predictor struct {
	// mirror is the terminal without the guesses. It is nil until Start.
	mirror *screen.Screen
	rtt    time.Duration
	// keys have been sent, and not seen echoed.
	keys []key

	// seen is the line after the last output. It was reached by an echo if echoed is set, and
	// changed is when it last changed in any other way.
	seen    line
	echoed  bool
	changed time.Time
	// trusted is the line that is known to echo, or nil.
	trusted *trustedLine

	// drawn is on the terminal, or is nil.
	drawn *screen.Overlay
}

// Start begins to follow a terminal that is about to be painted in full.
func (p *Predictor) Start(cols, rows int) {
	p.mirror = screen.New(cols, rows, 0)
	p.seen = line{}
	p.echoed = false
}

// Started reports whether the terminal is being followed.
func (p *Predictor) Started() bool { return p.mirror != nil }

// Stop withdraws the guesses, and forgets the terminal until the next Start.
func (p *Predictor) Stop(dst []byte) []byte {
	dst = p.Withdraw(dst)
	p.mirror = nil
	return dst
}

// Resized stops, unless the terminal still has the size that it had at Start.
func (p *Predictor) Resized(dst []byte, cols, rows int) []byte {
	if p.mirror != nil {
		if oldCols, oldRows := p.mirror.Size(); oldCols == cols && oldRows == rows {
			return dst
		}
	}
	return p.Stop(dst)
}

// Withdraw erases the guesses. No more are made until another key has been echoed.
func (p *Predictor) Withdraw(dst []byte) []byte {
	p.trusted = nil
	return p.erase(dst)
}

// KernelEchoed says that the next output may be the kernel's echo of the keys so far. That proves
// nothing about later keys, which may be a password.
func (p *Predictor) KernelEchoed(dst []byte) []byte {
	p.consume(len(p.keys))
	return p.Withdraw(dst)
}

// Typed notes input that was sent to the pane, over a link with that round trip.
func (p *Predictor) Typed(dst, input []byte, now time.Time, rtt time.Duration) []byte {
	typed := decode(input, now)
	if len(typed) == 0 {
		return dst
	}
	p.rtt = rtt
	if len(p.keys)+len(typed) > maxKeys {
		dst = p.Withdraw(dst)
		p.consume(len(p.keys))
		typed = []key{{r: barrier, typed: now}}
	}
	p.keys = append(p.keys, typed...)
	// A key that is typed while the cursor is elsewhere may be meant for another prompt.
	if p.trusted != nil && (!p.trusted.continuesAs(p.seen) || p.keys[0].r == barrier) {
		p.trusted = nil
	}
	return p.draw(p.erase(dst))
}

// Output appends data, which must end between sequences and must not overlap dst, with what keeps the guesses right.
func (p *Predictor) Output(dst, data []byte, now time.Time) []byte {
	dst = append(p.erase(dst), data...)
	if p.mirror == nil {
		return dst
	}
	p.mirror.Write(data)
	p.mirror.TakeReplies()
	if !p.mirror.Modes().Synchronized {
		p.observe(readLine(p.mirror), now)
	}
	return p.draw(dst)
}

// Deadline returns when Expire is next due. It is zero if nothing waits.
func (p *Predictor) Deadline() time.Time {
	switch {
	case len(p.keys) == 0:
		return time.Time{}
	case p.trusted != nil:
		return p.keys[0].typed.Add(p.echoTimeout())
	}
	return p.keys[0].typed.Add(forgetAfter)
}

// Expire withdraws guesses whose echo is overdue.
func (p *Predictor) Expire(dst []byte, now time.Time) []byte {
	for len(p.keys) > 0 && !now.Before(p.Deadline()) {
		if p.trusted != nil {
			dst = p.Withdraw(dst)
		} else {
			p.consume(1)
		}
	}
	return dst
}

func (p *Predictor) echoTimeout() time.Duration { return 2*p.rtt + echoSlack }

// consume drops the first n keys.
func (p *Predictor) consume(n int) {
	clear(p.keys[:n])
	p.keys = p.keys[n:]
	if len(p.keys) == 0 {
		p.keys = nil
	}
}
