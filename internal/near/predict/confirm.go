package predict

import (
	"slices"
	"time"
	"unicode"

	"tethermux/internal/shared/screen"
)

// trustedLine is a line on which keys are echoed, as it was after the last of them.
type trustedLine struct {
	line
	// start is the column of the first echo. Left of it may be a prompt, which Backspace does not erase.
	start int
	// look is the last character that was echoed.
	look screen.Cell
	// inserts is set if that echo pushed the text after the cursor along. A suggestion is overwritten instead.
	inserts bool
}

// advance moves to the line that an echo has led to.
func (t *trustedLine) advance(next line) {
	kept := len(t.after()) > 0 && slices.Equal(text(t.after()), text(next.after()))
	// Text that comes after the cursor without a key is a suggestion too.
	t.inserts = kept && (t.inserts || next.x > t.x)
	if next.x > t.x {
		t.look = next.last()
	}
	t.start = min(t.start, next.x)
	t.line = next
}

// observe finds out which keys, if any, the last output has echoed.
func (p *Predictor) observe(next line, now time.Time) {
	previous := p.seen
	p.seen = next
	if p.trusted != nil {
		if n, follows := p.trusted.explain(next, p.keys); follows {
			p.consume(n)
			p.trusted.advance(next)
			if len(p.keys) > 0 && p.keys[0].r == barrier {
				p.trusted = nil
			}
			return
		}
	}
	if previous.cells == nil || previous.y == next.y && previous.continuesAs(next) {
		return
	}
	added := previous.added(next)
	first := find(p.keys, added)
	if cause := p.barrierBefore(first, now); first < 0 || cause >= 0 {
		p.consume(cause + 1)
		p.echoed = false
		p.changed = now
		return
	}
	p.trusted = nil
	if p.provesEcho(first, added, now) {
		p.trusted = &trustedLine{line: previous, start: previous.x}
		p.trusted.advance(next)
	}
	p.consume(first + len(added))
	p.echoed = true
}

// explain returns the fewest keys that turn the line into next.
func (t *trustedLine) explain(next line, keys []key) (n int, follows bool) {
	want := t.before()
	for ; !next.endsIn(want, t.y); n++ {
		switch {
		case n == len(keys) || keys[n].r == barrier:
			return 0, false
		case keys[n].r == backspace:
			want = want[:max(len(want)-1, 0)]
		default:
			want = append(want, keys[n].r)
		}
	}
	return n, true
}

// find returns where the keys first spell text, or -1.
func find(keys []key, text []rune) int {
	for i := 0; len(text) > 0 && i+len(text) <= len(keys); i++ {
		if slices.EqualFunc(keys[i:i+len(text)], text, func(k key, r rune) bool { return k.r == r }) {
			return i
		}
	}
	return -1
}

// barrierBefore returns the barrier that may have caused a change to the line, or -1. A barrier can
// print anything, so it comes before a later key that the change matches, if there is one.
func (p *Predictor) barrierBefore(match int, now time.Time) int {
	if match < 0 {
		if len(p.keys) > 0 && p.keys[0].r == barrier && now.Sub(p.keys[0].typed) >= p.rtt/2 {
			return 0
		}
		return -1
	}
	return slices.IndexFunc(p.keys[:match], func(k key) bool {
		longPast := p.keys[match].typed.Sub(k.typed) > p.echoTimeout() && p.changed.Sub(k.typed) >= p.rtt/2
		return k.r == barrier && !longPast
	})
}

// provesEcho decides whether text, which the keys spell from first on, shows that the keys after it
// will be echoed too. Each refusal is a way in which a password could otherwise be drawn.
func (p *Predictor) provesEcho(first int, text []rune, now time.Time) bool {
	typed := p.keys[first].typed
	later := p.keys[first+1:]
	switch {
	case !slices.ContainsFunc(text, isUnlikeMask):
		return false
	case slices.ContainsFunc(p.keys[:first], func(k key) bool { return k.r > 0 }):
		return false // the keys before it were not echoed
	case find(later, text) >= 0:
		return false // it may be the later key's echo, and the keys between were hidden
	case slices.ContainsFunc(later, func(k key) bool { return k.r == barrier }):
		return false // that line has been left
	case now.Sub(typed) < p.rtt/2 || now.Sub(typed) > p.echoTimeout():
		return false // too soon or too late to be this key's echo
	}
	// Amid other output, one match may be chance.
	return typed.After(p.changed) || p.echoed
}

// isUnlikeMask leaves out what prompts show in place of a secret, such as * and x.
func isUnlikeMask(r rune) bool {
	return (unicode.IsLetter(r) || unicode.IsDigit(r)) && r != 'x' && r != 'X'
}
