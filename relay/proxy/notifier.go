package proxy

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	"tethermux/internal/shared/keys"

	"github.com/rs/zerolog"

	"tethermux/internal/shared/fault"
	"tethermux/internal/shared/redact"
)

const (
	// maxWarnings is how many warnings are remembered. The host gets maxHostWarnings in each hostWarningPeriod.
	maxWarnings       = 32
	maxHostWarnings   = 8
	hostWarningPeriod = time.Minute
	// progressDuration is how long a dial counts as busy after its last notice.
	progressDuration = 3 * time.Second
	// panicLog, in the workspace's folder, has the stack of the last panic.
	panicLog = "panic.log"
)

// noticeScreen is where a notifier draws.
type noticeScreen interface {
	live() bool
	hasScreen() bool
	hasKeyboard() bool
	flashWarnings(warnings []string)
	showOutage(line string)
	// releaseForPrompt's restore must be called, also after an error.
	releaseForPrompt() (tty *os.File, restore func(), err error)
}

type warning struct {
	text string
	// fromHost is when the host sent it, or zero for one of the proxy's own.
	fromHost time.Time
	// flashed is when it was given to the screen, or zero.
	flashed time.Time
	printed bool
}

// notifier tells the user of what does not end the workspace. It is also the dialer's transport.Console.
type notifier struct {
	ctx          context.Context
	host, folder string
	prefix       byte
	screen       noticeScreen
	stderr       io.Writer
	debug        zerolog.Logger
	redactor     func() *redact.Redactor
	logWrites    sync.WaitGroup

	// mu is taken before the screen's lock.
	mu       sync.Mutex
	warnings []warning
	// linked is set while there is a link, and reconnecting from its loss until the next.
	linked, reconnecting bool
	// lost is when the last link ended.
	lost time.Time
	// prompting is set while a dial has the terminal, and noticed is when one last showed progress.
	prompting bool
	noticed   time.Time
}

func (n *notifier) print(line string) { fmt.Fprintln(n.stderr, "tethermux:", fault.Text(line)) }

// warn shows a text once, as soon as there is somewhere to show it.
func (n *notifier) warn(text string) { n.add(warning{text: fault.Cut(text, fault.MaxLong)}) }

// announce shows a text even if it was shown before, as it tells of something that has just happened again.
func (n *notifier) announce(text string) {
	n.mu.Lock()
	n.warnings = slices.DeleteFunc(n.warnings, func(old warning) bool { return old.text == text })
	n.mu.Unlock()
	n.warn(text)
}

func (n *notifier) warnError(err error) { n.warn(fault.WithHint(err)) }

func (n *notifier) warnFromHost(text string) {
	n.add(warning{text: n.host + ": " + fault.Long(text), fromHost: time.Now()})
}

func (n *notifier) add(w warning) {
	n.mu.Lock()
	isKnown := slices.ContainsFunc(n.warnings, func(old warning) bool { return old.text == w.text })
	added := !isKnown && (w.fromHost.IsZero() || n.hostMayWarnLocked())
	if added {
		n.makeRoomLocked()
		n.warnings = append(n.warnings, w)
	}
	n.mu.Unlock()
	if added {
		n.debug.Warn().Msg(w.text)
		n.showWarnings()
	}
}

func (n *notifier) hostMayWarnLocked() bool {
	recent := 0
	for _, w := range n.warnings {
		if time.Since(w.fromHost) < hostWarningPeriod {
			recent++
		}
	}
	return recent < maxHostWarnings
}

// makeRoomLocked forgets the oldest warning if the list is full. The host's stale ones go first,
// so that it cannot crowd out the proxy's own.
func (n *notifier) makeRoomLocked() {
	if len(n.warnings) < maxWarnings {
		return
	}
	isStale := func(w warning) bool { return !w.fromHost.IsZero() && time.Since(w.fromHost) >= hostWarningPeriod }
	oldest := max(slices.IndexFunc(n.warnings, isStale), 0)
	n.warnings = slices.Delete(n.warnings, oldest, oldest+1)
}

// panicked reports a recovered panic. It must be called on that panic's stack.
func (n *notifier) panicked(what string, value any) {
	report := fmt.Appendf(nil, "%s panic in %s: %v\n\n%s", time.Now().Format(time.RFC3339), what, n.redactor().Text(fmt.Sprint(value)), debug.Stack())
	path := filepath.Join(n.folder, panicLog)
	n.logWrites.Go(func() {
		n.debug.Error().Msg(string(report))
		text := "an internal error ended " + what + "; the workspace goes on"
		if err := os.WriteFile(path, report, 0o600); err == nil {
			text += "; please report it, with " + path
		}
		n.warn(text)
	})
}

func (n *notifier) showWarnings() {
	if !n.screen.live() {
		return
	}
	flash := n.screen.hasScreen()
	var fresh []string
	n.mu.Lock()
	for i, w := range n.warnings {
		if w.flashed.IsZero() && !w.printed {
			fresh = append(fresh, w.text)
			n.warnings[i].flashed, n.warnings[i].printed = time.Now(), !flash
		}
	}
	n.mu.Unlock()
	if flash && len(fresh) > 0 {
		n.screen.flashWarnings(fresh)
		return
	}
	for _, text := range fresh {
		n.print(text)
	}
}

// printWarnings leaves on the restored terminal what was only flashed, or not shown at all.
func (n *notifier) printWarnings() {
	n.logWrites.Wait()
	n.mu.Lock()
	warnings := slices.Clone(n.warnings)
	n.mu.Unlock()
	for _, w := range warnings {
		if !w.printed {
			n.print(w.text)
		}
	}
}

// connected has the warnings shown again that the loss of the last link cut short, or kept from showing.
func (n *notifier) connected() {
	n.mu.Lock()
	defer n.mu.Unlock()
	for i, w := range n.warnings {
		if n.reconnecting && w.flashed.After(n.lost.Add(-warningDuration)) {
			n.warnings[i].flashed = time.Time{}
		}
	}
	n.linked, n.reconnecting = true, false
}

// disconnected says in every pane that the link is down.
func (n *notifier) disconnected(reason string) {
	n.mu.Lock()
	first := !n.reconnecting
	if first {
		n.lost = time.Now()
	}
	n.linked, n.reconnecting = false, true
	n.showOutageLocked(reason)
	n.mu.Unlock()
	if first && !n.screen.hasScreen() {
		n.print(fmt.Sprintf("disconnected from %s (%s); reconnecting", n.host, reason))
	}
}

func (n *notifier) showOutageLocked(reason string) {
	if !n.prompting && n.ctx.Err() == nil {
		n.screen.showOutage(fmt.Sprintf("disconnected, reconnecting to %s; a key retries, %s d detaches (%s)", n.host, keys.Name(n.prefix), reason))
	}
}

func (n *notifier) dialFailed(err error) {
	n.debug.Debug().Err(err).Msg("dial")
	n.disconnected(fault.Text(err.Error()))
}

func (n *notifier) askForKey(err error) bool {
	if !n.screen.hasKeyboard() {
		return false
	}
	n.debug.Debug().Err(err).Msg("dial")
	line := fmt.Sprintf("disconnected; %s, then press a key; %s d detaches (%s)", fault.Hint(err), keys.Name(n.prefix), fault.Text(err.Error()))
	if !n.screen.hasScreen() {
		n.print(line)
	}
	n.screen.showOutage(line)
	return true
}

func (n *notifier) dialIsBusy() bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.prompting || time.Since(n.noticed) < progressDuration
}

// Notice implements transport.Console.
func (n *notifier) Notice(line string) {
	n.mu.Lock()
	n.noticed = time.Now()
	wanted := !n.linked && n.ctx.Err() == nil
	asBanner := n.reconnecting && n.screen.hasScreen()
	if asBanner {
		n.showOutageLocked(fault.Text(line))
	}
	n.mu.Unlock()
	if wanted && !asBanner {
		n.print(line)
	}
}

// Borrow implements transport.Console.
func (n *notifier) Borrow() (*os.File, func(), error) {
	n.setPrompting(true)
	tty, restore, err := n.screen.releaseForPrompt()
	done := func() {
		tty.Close()
		restore()
		n.setPrompting(false)
	}
	if err != nil {
		done()
		return nil, nil, err
	}
	return tty, done, nil
}

func (n *notifier) setPrompting(prompting bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.prompting = prompting
}
