package transport

import (
	"strings"
	"sync"
	"time"

	"tethermux/internal/shared/fault"
)

const (
	tailSize = 8 << 10
	// maxQuote is the most far text in one message.
	maxQuote = 300
)

// stderrTail keeps the end of a transport's standard error, which is where a failure's cause is.
type stderrTail struct {
	mu   sync.Mutex
	text []byte
	show func(line string)
}

func (t *stderrTail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.text = append(t.text, p...)
	t.text = t.text[max(0, len(t.text)-tailSize):]
	t.showLocked(string(p))
	return len(p), nil
}

func (t *stderrTail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return string(t.text)
}

// reset forgets what profiles printed, so that it is not quoted in a later failure.
func (t *stderrTail) reset() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.text = nil
}

// suffix is the last line, ready to end a message.
func (t *stderrTail) suffix() string {
	if all := lines(t.String()); len(all) > 0 {
		return ": " + all[len(all)-1]
	}
	return ""
}

// showAfter shows the text so far and all that follows, unless it is stopped within the delay.
func (t *stderrTail) showAfter(delay time.Duration, show func(string)) (stop func()) {
	stopped := false
	timer := time.AfterFunc(delay, func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		if !stopped {
			t.show = show
			t.showLocked(string(t.text))
		}
	})
	return func() {
		timer.Stop()
		t.mu.Lock()
		defer t.mu.Unlock()
		stopped = true
		t.show = nil
	}
}

func (t *stderrTail) showLocked(text string) {
	if t.show != nil {
		// One notice may replace another, so lines that came together go out as one.
		if all := lines(text); len(all) > 0 {
			t.show(strings.Join(all[max(0, len(all)-3):], " "))
		}
	}
}

// lines returns the lines of far text that are not blank, safe to print.
func lines(text string) []string {
	var all []string
	for line := range strings.Lines(text) {
		line = quote(line)
		if line != "" {
			all = append(all, line)
		}
	}
	return all
}

func quote(text string) string {
	text = strings.TrimSpace(text)
	if len(text) > maxQuote {
		text = text[:maxQuote] + "..."
	}
	return fault.Text(text)
}
