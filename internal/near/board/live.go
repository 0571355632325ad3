package board

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/term"

	"tethermux/internal/near/listing"
	"tethermux/internal/shared/fault"
)

const (
	// Wrapping is off, so that a terminal that counts a character's width differently cannot scroll.
	enterScreen = "\x1b[?1049h\x1b[?25l\x1b[?7l"
	leaveScreen = "\x1b[?7h\x1b[?25h\x1b[?1049l"
	pageRows    = 10
)

// Live is the board on a terminal.
type Live struct {
	In, Out *os.File
	Colour  bool
	// Updates has the whole state after each change, and Alerts has sequences that notify the user.
	Updates  <-chan []listing.Workspace
	Alerts   <-chan string
	Warnings <-chan error
	// Go takes the user to a pane, and returns what to tell them. The terminal is its own until it returns.
	Go func(Place) (string, error)
	// Answer gives an answer, and returns once it is taken. It is called on a goroutine of its own.
	Answer func(context.Context, Answer) error
}

// Run shows the board until the user leaves it or ctx ends.
func (l Live) Run(ctx context.Context) error {
	p := &page{colour: l.Colour, notice: "Asking the hosts…"}
	for {
		place, chosen, err := l.choose(ctx, p)
		if err != nil || !chosen {
			return err
		}
		said, err := l.Go(place)
		if err != nil {
			said = err.Error()
		}
		p.notice = fault.Text(said)
	}
}

// choose draws the page and follows the keys, until one of them picks a pane or quits.
func (l Live) choose(ctx context.Context, p *page) (place Place, chosen bool, err error) {
	cooked, err := term.MakeRaw(int(l.In.Fd()))
	if err != nil {
		return Place{}, false, err
	}
	defer func() {
		_, _ = l.Out.WriteString(leaveScreen) // the terminal may be gone
		_ = term.Restore(int(l.In.Fd()), cooked)
	}()
	resized := make(chan os.Signal, 1)
	signal.Notify(resized, syscall.SIGWINCH)
	defer signal.Stop(resized)
	clock := time.NewTicker(time.Second)
	defer clock.Stop()

	var drawn []string
	output := enterScreen
	keys := l.readOnce()
	// answered is nil unless an answer is on its way. Leaving the page waits for it.
	var answered chan string
	defer func() {
		if answered != nil {
			p.notice = <-answered
		}
	}()
	for {
		width, height, _ := term.GetSize(int(l.Out.Fd()))
		if width <= 0 || height <= 0 {
			width, height = 80, 24
		}
		lines := p.lines(width, height, time.Now())
		_, err := l.Out.WriteString(output + changedLines(drawn, lines))
		if err != nil {
			return Place{}, false, err
		}
		drawn = lines
		output = ""
		select {
		case <-ctx.Done():
			return Place{}, false, nil
		case <-clock.C:
		case <-resized:
			drawn = nil
		case output = <-l.Alerts:
		case warning := <-l.Warnings:
			p.notice = fault.Text(warning.Error())
		case p.notice = <-answered:
			answered = nil
		case workspaces := <-l.Updates:
			if p.workspaces == nil {
				p.notice = ""
			}
			p.set(workspaces)
		case typed := <-keys:
			switch p.press(typed, time.Now()) {
			case quit:
				return Place{}, false, nil
			case pick:
				return p.destination(), true, nil
			case answer:
				if answered == nil {
					answered = l.give(ctx, p.answer)
				}
				p.notice = "Answering…"
			case stay:
			}
			keys = l.readOnce()
		}
	}
}

// give starts to give an answer. The channel then gets what to tell the user.
func (l Live) give(ctx context.Context, a Answer) chan string {
	outcome := make(chan string, 1)
	go func() {
		if err := l.Answer(ctx, a); err != nil {
			outcome <- fault.Text(err.Error())
			return
		}
		outcome <- fmt.Sprintf("Answered %s: %s", a.Prompt, a.Choice)
	}()
	return outcome
}

// readOnce reads only once, so that no read is left to take a key from whoever gets the terminal next.
func (l Live) readOnce() <-chan string {
	typed := make(chan string, 1)
	go func() {
		buf := make([]byte, 1024)
		n, _ := l.In.Read(buf) // nothing means that the terminal is gone
		typed <- string(buf[:n])
	}()
	return typed
}

func changedLines(before, after []string) string {
	var out strings.Builder
	if before == nil {
		out.WriteString("\x1b[2J")
	}
	for y, line := range after {
		if y >= len(before) || before[y] != line {
			fmt.Fprintf(&out, "\x1b[%dH\x1b[2K%s", y+1, line)
		}
	}
	return out.String()
}

type action int

const (
	stay action = iota
	pick
	answer
	quit
)

var moves = []struct {
	keys []string
	by   int
}{
	{[]string{"\x1b[A", "\x1bOA", "k", "\x10"}, -1},
	{[]string{"\x1b[B", "\x1bOB", "j", "\x0e"}, 1},
	{[]string{"\x1b[5~"}, -pageRows},
	{[]string{"\x1b[6~"}, pageRows},
	{[]string{"\x1b[H", "\x1bOH", "\x1b[1~", "g"}, -1 << 30},
	{[]string{"\x1b[F", "\x1bOF", "\x1b[4~", "G"}, 1 << 30},
}

// press acts on one read, which may hold several keys.
func (p *page) press(typed string, now time.Time) action {
	p.notice = ""
	if typed != "" && p.asks() && p.showsPromptOf(p.rows[p.selection]) {
		given, notice, taken := p.reply.press(typed, now)
		p.notice = notice
		if given != nil {
			p.answer = *given
			p.moved = false // the next prompt is then selected
			return answer
		}
		if taken {
			return stay
		}
	}
	if typed == "" || typed == "\x1b" {
		return quit
	}
	for _, key := range keyPattern().FindAllString(typed, -1) {
		switch {
		case key == "q", key == "\x03", key == "\x04":
			return quit
		case key == "\r" && len(p.rows) > 0:
			return pick
		}
		for _, move := range moves {
			if slices.Contains(move.keys, key) {
				p.move(move.by)
			}
		}
	}
	return stay
}

var keyPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?s)\x1b\[[ -?]*[@-~]|\x1bO.|.`) })
