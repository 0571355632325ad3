package redact

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
)

const (
	// Limit is about how many bytes are kept of one text or list. A teammate's
	// command with inline settings is some 20 KB.
	Limit = 64 << 10
	// margin is read past a cut and not kept, so that a secret which the cut divides is still recognised.
	margin = 4 << 10
	// noteRoom lets text that was cut once, and so ends in a note, pass a second time.
	noteRoom = 64
	// wordCost is counted for each word of a list, however short.
	wordCost = 8
)

// span is a secret's place in a text.
type span struct {
	start, end int
	// note stands in its place, if not Mask.
	note string
}

// apply replaces the spans, which may overlap and be in any order.
func apply(text string, spans []span) string {
	if len(spans) == 0 {
		return text
	}
	slices.SortStableFunc(spans, func(a, b span) int { return cmp.Or(a.start-b.start, b.end-a.end) })
	var out strings.Builder
	out.Grow(len(text) + len(Mask))
	done := -1
	for _, s := range spans {
		if s.start > done {
			out.WriteString(text[max(done, 0):s.start])
			out.WriteString(cmp.Or(s.note, Mask))
		}
		done = max(done, s.end)
	}
	out.WriteString(text[done:])
	return out.String()
}

// budget bounds the work done for one text or list, and the size of the result.
type budget struct {
	scanner
	room int
}

func (r *Redactor) newBudget() *budget {
	// Each level of quoting is one more pass, and real commands have a few.
	const passes = 16
	b := &budget{scanner: scanner{readLimit: passes * (Limit + margin)}, room: Limit}
	if r != nil {
		b.Redactor = *r
	}
	return b
}

func (b *budget) text(text string) string {
	head := prefix(text, max(b.room, 0)+margin)
	return b.keep(apply(head, b.scan(head)), len(head), len(text)-len(head))
}

// keep cuts what was made of read bytes to the room that is left.
func (b *budget) keep(redacted string, read, unread int) string {
	room := max(b.room, 0)
	b.room -= max(read, len(redacted)) + wordCost
	if unread > 0 {
		room = min(room, max(0, len(redacted)-margin))
	} else if len(redacted) <= room+noteRoom {
		return redacted
	}
	kept := prefix(redacted, room)
	return fmt.Sprintf("%s [+%d bytes]", kept, len(redacted)-len(kept)+unread)
}

func (b *budget) argv(argv []string, tmux bool) []string {
	if len(argv) == 0 {
		return argv
	}
	words := make([]word, 0, min(len(argv), 64))
	for room := b.room + margin; len(words) < len(argv) && room > 0; {
		head := prefix(argv[len(words)], room)
		words = append(words, word{text: head, nested: true})
		room -= len(head) + wordCost
	}
	b.command(words, tmux)

	redacted := make([]string, 0, len(words))
	for i, w := range words {
		if b.room <= 0 && i < len(argv)-1 {
			break
		}
		redacted = append(redacted, b.keep(apply(w.text, w.secrets), len(w.text), len(argv[i])-len(w.text)))
	}
	if left := len(argv) - len(redacted); left > 0 {
		redacted = append(redacted, fmt.Sprintf("[+%d words]", left))
	}
	return redacted
}

// prefix returns at most n bytes of text, and does not split a character.
func prefix(text string, n int) string {
	if len(text) <= n {
		return text
	}
	for back := 0; n > 0 && back < utf8.UTFMax-1 && !utf8.RuneStart(text[n]); back++ {
		n--
	}
	return text[:n]
}
