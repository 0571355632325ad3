package failure

import (
	"strings"
	"sync"
	"time"

	"tethermux/internal/shared/fault"
)

const (
	// TailSize is how much a Tail keeps.
	TailSize = 8 << 10
	// maxQuote is the most far text in one message.
	maxQuote = 300
)

// Tail keeps the end of a transport's standard error, which is where a failure's cause is.
type Tail struct {
	mu   sync.Mutex
	text []byte
	show func(line string)
}

func (t *Tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.text = append(t.text, p...)
	t.text = t.text[max(0, len(t.text)-TailSize):]
	t.showLocked(string(p))
	return len(p), nil
}

func (t *Tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return string(t.text)
}

// Reset forgets what profiles printed, so that it is not quoted in a later failure.
func (t *Tail) Reset() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.text = nil
}

// Suffix is the last line, ready to end a message.
func (t *Tail) Suffix() string {
	if all := Lines(t.String()); len(all) > 0 {
		return ": " + all[len(all)-1]
	}
	return ""
}

// ShowAfter shows the text so far and all that follows, unless it is stopped within the delay.
func (t *Tail) ShowAfter(delay time.Duration, show func(string)) (stop func()) {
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

func (t *Tail) showLocked(text string) {
	if t.show != nil {
		// One notice may replace another, so lines that came together go out as one.
		if all := Lines(text); len(all) > 0 {
			t.show(strings.Join(all[max(0, len(all)-3):], " "))
		}
	}
}

// Lines returns the lines of far text that are not blank, safe to print.
func Lines(text string) []string {
	var all []string
	for line := range strings.Lines(text) {
		line = Quote(line)
		if line != "" {
			all = append(all, line)
		}
	}
	return all
}

// Quote returns far text cut short, and safe to print.
func Quote(text string) string {
	text = strings.TrimSpace(text)
	if len(text) > maxQuote {
		text = text[:maxQuote] + "..."
	}
	return fault.Text(text)
}

// Reason is the end of a message such as "mkdir: cannot create directory 'x': Permission denied".
func Reason(message string) string {
	if at := strings.LastIndex(message, ": "); at >= 0 {
		message = message[at+2:]
	}
	message = Quote(message)
	if message == "" {
		return "it gave no reason"
	}
	return message
}
